package safety_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/caffe2/db"
	"github.com/weft/weft/checkpoint"
	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/op"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

var release = flag.String("release", "", "write a file of each format to testdata/formats/RELEASE, to be committed")

// Every file holds these weights, or a model that multiplies its input by them.
func weights() *tensor.Dense  { return must(tensor.FromSlice([]float32{1, 2, 3, 4}, 2, 2)) }
func identity() *tensor.Dense { return must(tensor.FromSlice([]float32{1, 0, 0, 1}, 2, 2)) }

func product(s *op.Scope, w graph.Tensor) (x, y graph.Tensor) {
	x = op.Placeholder(s.WithName("x"), tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(2, 2)))
	return x, op.MatMul(s.WithName("y"), x, w)
}

func evaluate(t *testing.T, x, y graph.Tensor) *tensor.Dense {
	sess := must(session.New(x.Op.Graph()))
	defer sess.Close()
	return must(sess.Run(t.Context(), session.Feeds{x: identity()}, tensors{y}))[0]
}

// A format is one kind of file that Weft writes, and the way to get the weights back from it.
type format struct {
	write func(t *testing.T, path string) error
	read  func(t *testing.T, path string) *tensor.Dense
}

func formats() map[string]format {
	return map[string]format{
		"graph.pb": {
			func(_ *testing.T, path string) error {
				s := op.NewScope()
				product(s, op.Const(s, weights()))
				return files.WriteFile(files.Host(), path, must(must(s.Finalize()).MarshalBinary()))
			},
			func(t *testing.T, path string) *tensor.Dense {
				g := must(importer.FromFile(t.Context(), path))
				return evaluate(t, must(g.Tensor("x")), must(g.Tensor("y")))
			},
		},
		"model.onnx": {
			func(t *testing.T, path string) error {
				s := op.NewScope()
				x, y := product(s, op.Const(s, weights()))
				model := must(onnx.Export(t.Context(), s.Graph(), []onnx.Port{{Name: "x", Tensor: x}}, []onnx.Port{{Name: "y", Tensor: y}}))
				return files.WriteFile(files.Host(), path, must(proto.Marshal(model)))
			},
			func(t *testing.T, path string) *tensor.Dense {
				m := must(onnx.LoadFile(t.Context(), path))
				return evaluate(t, m.Inputs[0].Tensor, m.Outputs[0].Tensor)
			},
		},
		"saved_model": {writeSavedModel, func(t *testing.T, path string) *tensor.Dense {
			m := must(savedmodel.LoadDir(t.Context(), path))
			defer m.Close()
			return must(m.Call(t.Context(), "", map[string]*tensor.Dense{"x": identity()}))["y"]
		}},
		"bundle":        checkpointFormat(func(path string) *checkpoint.Writer { return must(checkpoint.Create(files.Host(), path)) }),
		"checkpoint_v1": checkpointFormat(func(path string) *checkpoint.Writer { return checkpoint.CreateV1(files.Host(), path) }),
		"blobs.minidb":  databaseFormat("minidb"),
		"blobs.bbolt":   databaseFormat("bbolt"),
	}
}

func writeSavedModel(t *testing.T, path string) error {
	s := op.NewScope()
	variable := op.VarHandleOp(s, tensor.Float32, weights().Shape(), op.VarHandleOpSharedName("w"))
	assign := op.AssignVariableOp(s, variable, op.Const(s, weights()))
	x, y := product(s, op.ReadVariableOp(s, variable, tensor.Float32))
	sess := open(t, s)
	must(sess.Run(t.Context(), nil, nil, session.Targets(assign)))
	return savedmodel.Save(t.Context(), path, &savedmodel.Export{Session: sess, Signatures: []*savedmodel.Signature{{
		Key:    savedmodel.DefaultSignature,
		Inputs: []savedmodel.Port{{Name: "x", Tensor: x}}, Outputs: []savedmodel.Port{{Name: "y", Tensor: y}},
	}}})
}

func checkpointFormat(create func(path string) *checkpoint.Writer) format {
	return format{
		func(t *testing.T, path string) error {
			w := create(path)
			return errors.Join(w.Add(t.Context(), "w", weights()), w.Add(t.Context(), "words", tensor.Vector("warp", "")), w.Commit())
		},
		func(t *testing.T, path string) *tensor.Dense {
			r := must(checkpoint.Open(files.Host(), path))
			defer r.Close()
			return must(r.Read(t.Context(), "w"))
		},
	}
}

func databaseFormat(kind string) format {
	return format{
		func(_ *testing.T, path string) error {
			w, d := caffe2.NewWorkspace(), must(db.Open(kind, path, db.New))
			tx := must(d.Begin())
			return errors.Join(w.Feed("w", weights()), tx.Put("w", must(w.Serialize("w"))), tx.Commit(), d.Close())
		},
		func(t *testing.T, path string) *tensor.Dense {
			w, d := caffe2.NewWorkspace(), must(db.Open(kind, path, db.Read))
			defer d.Close()
			for record, err := range db.Records(d) {
				if err := errors.Join(err, w.Deserialize(record.Key, record.Value)); err != nil {
					t.Fatal(err)
				}
			}
			return must(w.FetchTensor("w"))
		},
	}
}

// The files of earlier releases are never written again, so that a change which stops them from opening fails here.
func TestFilesOfEveryReleaseOpen(t *testing.T) {
	fresh := t.TempDir()
	if *release != "" {
		fresh = filepath.Join("testdata", "formats", *release)
		if err := os.Mkdir(fresh, 0o750); err != nil {
			t.Fatal(err)
		}
	}
	for name, f := range formats() {
		if err := f.write(t, filepath.ToSlash(filepath.Join(fresh, name))); err != nil {
			t.Fatal(err)
		}
		for _, folder := range append(must(filepath.Glob("testdata/formats/*")), fresh) {
			path := filepath.ToSlash(filepath.Join(folder, name))
			t.Run(filepath.Base(folder)+"/"+name, func(t *testing.T) {
				if got := f.read(t, path); !got.Equal(weights()) {
					t.Errorf("got %v, want %v", got, weights())
				}
			})
		}
	}
}
