package wire

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"unsafe"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

func TestFields(t *testing.T) {
	var got []Field
	for f := range Fields([]byte("\x08\x01\x12\x02ab\x12\x00\x1a\x05x")) {
		got = append(got, f)
	}
	want := []Field{
		{1, []byte("\x08\x01"), nil}, {2, []byte("\x12\x02ab"), []byte("ab")}, {2, []byte("\x12\x00"), []byte{}},
		{protowire.Number(0), []byte("\x1a\x05x"), nil},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func constant(name string, size int) *tfpb.NodeDef {
	value := &tfpb.TensorProto{TensorContent: bytes.Repeat([]byte{1, 2, 3}, size)}
	return &tfpb.NodeDef{Name: name, Attr: map[string]*tfpb.AttrValue{"value": {Value: &tfpb.AttrValue_Tensor{Tensor: value}}}}
}

func TestShareFunctionAtEveryAlignment(t *testing.T) {
	for offset := range alignment {
		want := &tfpb.FunctionDef{NodeDef: []*tfpb.NodeDef{constant(strings.Repeat("a", offset), minShared), constant("b", 2)}}
		data, err := proto.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := ShareFunction(bytes.Clone(data[:len(data)-1])); !errors.Is(err, status.InvalidArgument) {
			t.Errorf("a truncated function gave %v", err)
		}
		got, err := ShareFunction(data)
		if diff := cmp.Diff(want, got, protocmp.Transform()); err != nil || diff != "" {
			t.Fatalf("%v\n%s", err, diff)
		}
		content := got.NodeDef[0].Attr["value"].GetTensor().TensorContent
		if clear(data); content[0] != 0 || uintptr(unsafe.Pointer(&content[0]))%alignment != 0 {
			t.Errorf("at offset %d, the contents are copied or not aligned", offset)
		}
	}
}
