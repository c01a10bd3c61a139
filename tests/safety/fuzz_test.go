package safety_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"image"
	"image/color/palette"
	"image/gif"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/caffe2/db"
	"github.com/weft/weft/checkpoint"
	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/sstable"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

var (
	corpus = flag.String("corpus", "", "more files for FuzzONNX or FuzzNetDef to start from, as a glob")
	copies = flag.Uint64("copies", 100, "how many damaged copies of each message a fuzz target starts from")
)

func sample(name string) []byte { return must(os.ReadFile("testdata/formats/v0.1/" + name)) }

// addMessages gives a target each message with each of several seeds of damage.
func addMessages(f *testing.F, messages ...[]byte) {
	for _, path := range must(filepath.Glob(*corpus)) {
		messages = append(messages, must(os.ReadFile(path)))
	}
	for _, data := range messages {
		for seed := range *copies {
			f.Add(data, seed)
		}
	}
}

// survive fails the test if work panics, even if that is recovered, and ends the program if it ignores its deadline.
func survive(t *testing.T, work func(context.Context) error) {
	t.Helper()
	watchdog := time.AfterFunc(30*time.Second, func() { debug.SetTraceback("all"); panic(t.Name() + " hangs") })
	defer watchdog.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := work(ctx); errors.Is(err, status.Internal) && strings.Contains(err.Error(), "panic") {
		t.Fatal(err)
	}
}

const fuzzMemory = 64 << 20

func FuzzTensorProto(f *testing.F) {
	limitMemory(f, fuzzMemory)
	list := must(variant.ListOfRows(weights(), tensor.ShapeOf(2)))
	for _, t := range []*tensor.Dense{
		weights(), tensor.Vector("a", ""), tensor.Vector(tensor.NewF16(1)), tensor.Vector[complex64](1i), tensor.Vector(true),
		tensor.Scalar(&tensor.Handle{Name: "v"}), tensor.Scalar(tensor.Box{Value: list}),
	} {
		addMessages(f, must(proto.Marshal(t.Proto())), must(proto.Marshal(t.ListProto())))
	}
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		p := new(tfpb.TensorProto)
		if proto.Unmarshal(data, p) != nil {
			return
		}
		damageFields(p, seed)
		got, err := tensor.FromProto(p)
		if err != nil || got.Len() > 1<<12 {
			return
		}
		_, _ = variant.ZerosLike(got) // It decodes what variants hold.
		if again, err := tensor.FromProto(got.Proto()); err != nil || got.DType().IsPlain() && !again.Equal(got) {
			t.Fatalf("%v came back as %v, %v", got, again, err)
		}
	})
}

// records returns what can be read of a table.
func records(table []byte) map[string][]byte {
	all := map[string][]byte{}
	if r, err := sstable.Open(bytes.NewReader(table), int64(len(table))); err == nil {
		_ = r.Scan(func(key string, value []byte) error { all[key] = bytes.Clone(value); return nil })
	}
	return all
}

// FuzzCheckpoint damages a table, or else one of its records under valid checksums.
func FuzzCheckpoint(f *testing.F) {
	limitMemory(f, fuzzMemory)
	for _, table := range [][]byte{sample("bundle.index"), sample("checkpoint_v1")} {
		for key, record := range records(table) {
			f.Add(table, key, record, sample("bundle.data-00000-of-00001"))
		}
	}
	f.Fuzz(func(t *testing.T, table []byte, key string, record, data []byte) {
		if all := records(table); len(all) > 0 {
			var rewritten bytes.Buffer
			all[key] = record
			if err := sstable.Write(&rewritten, all); err != nil {
				t.Fatal(err)
			}
			table = rewritten.Bytes()
		}
		folder := files.Mount(".", fstest.MapFS{
			"v1": {Data: table}, "v2.index": {Data: table}, "v2.data-00000-of-00001": {Data: data},
		})
		for _, prefix := range []string{"v1", "v2"} {
			if r, err := checkpoint.Open(folder, prefix); err == nil {
				for _, name := range r.Names() {
					survive(t, func(ctx context.Context) error { _, err := r.Read(ctx, name); return err })
				}
				r.Close()
			}
		}
	})
}

func FuzzImage(f *testing.F) {
	limitMemory(f, fuzzMemory)
	picture := image.NewPaletted(image.Rect(0, 0, 19, 10), palette.WebSafe[:7])
	for i := range picture.Pix {
		picture.Pix[i] = byte(i % 7)
	}
	s := op.NewScope()
	file := op.Placeholder(s, tensor.String)
	pixels := op.DecodeImage(s, file, op.DecodeImageExpandAnimations(false))
	rgb := op.DecodeJpeg(s, file, op.DecodeJpegChannels(3))
	progressive := op.EncodeJpeg(s, rgb, op.EncodeJpegProgressive(true))
	shrunk := op.DecodeJpeg(s, file, op.DecodeJpegRatio(2), op.DecodeJpegTryRecoverTruncated(true))
	sess := open(f, s)
	var encoded [3]bytes.Buffer
	err := errors.Join(jpeg.Encode(&encoded[0], picture, nil), png.Encode(&encoded[1], picture), gif.Encode(&encoded[2], picture, nil))
	if err != nil {
		f.Fatal(err)
	}
	for _, b := range encoded {
		f.Add(b.String())
	}
	f.Add(must(sess.Run(f.Context(), session.Feeds{file: tensor.Scalar(encoded[0].String())}, tensors{progressive}))[0].At(0).(string))
	f.Fuzz(func(t *testing.T, data string) {
		for _, fetch := range (tensors{pixels, shrunk}) {
			survive(t, func(ctx context.Context) error {
				_, err := sess.Run(ctx, session.Feeds{file: tensor.Scalar(data)}, tensors{fetch})
				return err
			})
		}
	})
}

func FuzzONNX(f *testing.F) {
	addMessages(f, sample("model.onnx"))
	limitMemory(f, 4*fuzzMemory)
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		if def := new(onnxpb.ModelProto); seed != 0 && proto.Unmarshal(data, def) == nil {
			damageFields(def, seed)
			data = must(proto.Marshal(def))
		}
		survive(t, func(ctx context.Context) error {
			m, err := onnx.Load(ctx, fstest.MapFS{"m": {Data: data}}, "m")
			if err != nil {
				return err
			}
			return runOnZeros(ctx, m)
		})
	})
}

func runOnZeros(ctx context.Context, m *onnx.Model) (err error) {
	feeds, fetches := session.Feeds{}, tensors{}
	for _, in := range m.Inputs {
		dims := in.Tensor.Shape().Dims()
		for i, size := range dims {
			if size < 0 {
				dims[i] = 2
			}
		}
		if feeds[in.Tensor], err = tensor.New(in.Tensor.DType(), dims...); err != nil {
			return err
		}
	}
	for _, out := range m.Outputs {
		fetches = append(fetches, out.Tensor)
	}
	sess := must(session.New(m.Graph))
	defer sess.Close()
	_, err = sess.Run(ctx, feeds, fetches)
	return err
}

func FuzzNetDef(f *testing.F) {
	fill := func(name string, dims ...int) *caffe2pb.OperatorDef {
		return caffe2.Op("ConstantFill", nil, []string{name}, caffe2.Arg("shape", dims), caffe2.Arg("value", 1.0))
	}
	addMessages(f, must(proto.Marshal(&caffe2pb.NetDef{Op: []*caffe2pb.OperatorDef{
		fill("x", 1, 2, 5, 5), fill("w", 3, 2, 3, 3), fill("b", 3),
		caffe2.Op("Conv", []string{"x", "w", "b"}, []string{"y"}, caffe2.Arg("kernel", 3), caffe2.Arg("pad", 1)),
		caffe2.Op("MaxPool", []string{"y"}, []string{"z"}, caffe2.Arg("kernel", 2), caffe2.Arg("stride", 2)),
	}})))
	limitMemory(f, 4*fuzzMemory)
	empty := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		if net, err := caffe2.ParseNet(data); err == nil {
			damageFields(net, seed)
			w := caffe2.NewWorkspace(caffe2.WithReadOnlyFolder(empty))
			defer w.Reset()
			survive(t, func(ctx context.Context) error { return w.RunNetOnce(ctx, net) })
		}
	})
}

func FuzzMinidb(f *testing.F) {
	limitMemory(f, fuzzMemory)
	f.Add(sample("blobs.minidb"))
	path := filepath.Join(f.TempDir(), "db")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		d, err := db.Open("minidb", path, db.Read)
		if err != nil {
			return
		}
		defer d.Close()
		for record := range db.Records(d) {
			survive(t, func(context.Context) error { return caffe2.NewWorkspace().Deserialize(record.Key, record.Value) })
		}
	})
}
