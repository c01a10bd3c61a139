package onnx_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/onnx"
	"github.com/weft/weft/proto/onnxpb"
)

// goldens returns the archive that scripts/onnx_goldens.py wrote, and the models in it.
func goldens() (fs.FS, []string) {
	data := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile("testdata/goldens.zip.gz")))))))
	archive := must(zip.NewReader(bytes.NewReader(data), int64(len(data))))
	return archive, must(fs.Glob(archive, "*/model.onnx"))
}

func TestGoldens(t *testing.T) {
	archive, models := goldens()
	for _, file := range models {
		t.Run(path.Dir(file), func(t *testing.T) { runFolder(t, archive, path.Dir(file)) })
	}
}

func TestEveryOperatorHasAGolden(t *testing.T) {
	archive, models := goldens()
	// TestRandom has the random ones. The others are activations of recurrent nodes that were once operators too.
	seen := []string{
		"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike",
		"Affine", "ScaledTanh",
	}
	for _, file := range models {
		model := new(onnxpb.ModelProto)
		if err := proto.Unmarshal(must(fs.ReadFile(archive, file)), model); err != nil {
			t.Fatal(err)
		}
		for _, n := range model.Graph.Node {
			seen = append(seen, strings.TrimPrefix(n.GetDomain()+"."+n.GetOpType(), "."))
		}
	}
	for _, name := range onnx.Operators() {
		if !slices.Contains(seen, name) {
			t.Errorf("%s has no golden", name)
		}
	}
}
