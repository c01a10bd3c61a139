package safety_test

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/op"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// nest returns body inside the given fields, outermost first.
func nest(body []byte, fields ...protowire.Number) []byte {
	for i := len(fields) - 1; i >= 0; i-- {
		body = protowire.AppendBytes(protowire.AppendTag(nil, fields[i], protowire.BytesType), body)
	}
	return body
}

// Two bytes of a file can stand for a message of hundreds.
func TestFilesOfEmptyMessagesStayWithinTheBudget(t *testing.T) {
	const room, messages = 32 << 20, 1 << 20
	many := func(field protowire.Number) []byte { return bytes.Repeat(nest(nil, field), messages) }
	text := func(field string) []byte { return []byte(strings.Repeat(field+"{}", messages)) }
	only := func(name string, data []byte) fstest.MapFS { return fstest.MapFS{name: {Data: data}} }
	s := op.NewScope()
	serialized := op.Placeholder(s, tensor.String)
	parsed, sess := op.ParseTensor(s, serialized, tensor.Variant), open(t, s)
	for name, parse := range map[string]func(context.Context) error{
		"GraphDef":      func(context.Context) error { return second(importer.Parse(many(1))) },
		"text GraphDef": func(context.Context) error { return second(importer.Parse(text("node"))) },
		"function":      func(context.Context) error { return second(importer.Parse(nest(many(3), 2, 1))) },
		"SavedModel": func(ctx context.Context) error {
			return second(savedmodel.Load(ctx, only("saved_model.pb", nest(many(1), 2, 2))))
		},
		"assets": func(ctx context.Context) error {
			return second(savedmodel.Load(ctx, only("saved_model.pb", nest(many(6), 2))))
		},
		"text SavedModel": func(ctx context.Context) error {
			return second(savedmodel.Load(ctx, only("saved_model.pbtxt", text("meta_graphs"))))
		},
		"ONNX":        func(ctx context.Context) error { return second(onnx.Load(ctx, only("m", nest(many(1), 7)), "m")) },
		"NetDef":      func(context.Context) error { return second(caffe2.ParseNet(many(2))) },
		"text NetDef": func(context.Context) error { return second(caffe2.ParseNet(text("op"))) },
		"PlanDef":     func(context.Context) error { return second(caffe2.ParsePlan(many(2))) },
		"TensorProto": func(ctx context.Context) error {
			return second(sess.Run(ctx, session.Feeds{serialized: tensor.Scalar(string(many(15)))}, tensors{parsed}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			limitMemory(t, room)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := parse(t.Context())
			runtime.ReadMemStats(&after)
			if spent := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, status.ResourceExhausted) || spent > 2*room {
				t.Errorf("allocated %d MiB and got %.200v, want ResourceExhausted", spent>>20, err)
			}
		})
	}
}

func second[T any](_ T, err error) error { return err }
