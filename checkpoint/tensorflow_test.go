package checkpoint_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/checkpoint"
	"github.com/weft/weft/files"
	"github.com/weft/weft/proto/tfpb"
)

func TestTensorFlowReadsWhatIsWritten(t *testing.T) {
	python := os.Getenv("WEFT_TF_PYTHON")
	if python == "" {
		t.Skip("set WEFT_TF_PYTHON to a Python that has TensorFlow")
	}
	folder := t.TempDir()
	writeSamples(t, files.Dir(folder))
	must(t, checkpoint.WriteState(files.Dir(folder), "", &tfpb.CheckpointState{ModelCheckpointPath: "v2"}))
	cmd := exec.CommandContext(t.Context(), python, "-c", `
import tensorflow as tf
def read(prefix, name, dtype):
    return tf.raw_ops.RestoreV2(prefix=prefix, tensor_names=[name], shape_and_slices=[""], dtypes=[dtype])[0]
latest = tf.train.latest_checkpoint(".")
for prefix in (latest, "./v1"):
    kinds = {"float": tf.float32, "empty": tf.float64, "bool": tf.bool, "complex": tf.complex64, "sliced": tf.int32}
    print(*(read(prefix, *kind).numpy().tolist() for kind in kinds.items()), [len(s) for s in read(prefix, "strings", tf.string).numpy()])
items = tf.raw_ops.TensorListStack(input_handle=read(latest, "list", tf.variant), element_shape=-1, element_dtype=tf.float32)
print(items.numpy().tolist(), float(read(latest, "half", tf.float16)))`)
	var log strings.Builder
	cmd.Dir, cmd.Stderr = folder, &log
	got, err := cmd.Output()
	want := strings.Repeat("[1.5, -2.0] [] True (1+2j) [[1, 2, 3], [4, 5, 6]] [0, 4, 130]\n", 2) + "[1.0, 2.0] 3.0\n"
	if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
		t.Errorf("%v\n%s\n%s", err, diff, &log)
	}
}

// Each folder in WEFT_CHECKPOINTS has a checkpoint, and a tensors.tsv of the names, dtype numbers, shapes and SHA-256
// sums that TensorFlow reads from it.
func TestPublishedCheckpoints(t *testing.T) {
	listings, _ := filepath.Glob(filepath.Join(os.Getenv("WEFT_CHECKPOINTS"), "*", "tensors.tsv"))
	if len(listings) == 0 {
		t.Skip("set WEFT_CHECKPOINTS to a folder of checkpoints")
	}
	for _, listing := range listings {
		want, err := os.ReadFile(listing)
		must(t, err)
		dir, prefix := files.Dir(filepath.Dir(listing)), "*-of-*"
		if indexes, _ := files.Glob(dir, "*.index"); len(indexes) > 0 {
			prefix = strings.TrimSuffix(indexes[0], ".index")
		}
		r, err := checkpoint.Open(dir, prefix)
		must(t, err)
		var got strings.Builder
		for _, name := range r.Names() {
			value, err := r.Read(t.Context(), name)
			must(t, err)
			shape := strings.ReplaceAll(fmt.Sprint(value.Dims()), " ", ", ")
			fmt.Fprintf(&got, "%s\t%d\t%s\t%x\n", name, value.DType(), shape, sha256.Sum256(value.Bytes()))
		}
		must(t, r.Close())
		if diff := cmp.Diff(string(want), got.String()); diff != "" {
			t.Errorf("%s: %s", listing, diff)
		}
	}
}
