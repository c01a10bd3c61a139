package rewrite

import (
	"io"
	"regexp"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"github.com/weft/weft/status"
)

// WriteBinary writes a message. Equal messages give equal bytes.
func WriteBinary(w io.Writer, m proto.Message) error {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// WriteText writes a message in protobuf's text format. That has no way to keep a field whose name is unknown, so a
// message with one is an error.
func WriteText(w io.Writer, m proto.Message) error {
	err := protorange.Range(m.ProtoReflect(), func(v protopath.Values) error {
		if v.Index(-1).Step.Kind() == protopath.UnknownAccessStep {
			return status.Errorf(status.InvalidArgument, "%v has a field that Weft has no name for, which text would lose",
				v.Path[:v.Len()-1])
		}
		return nil
	})
	if err != nil {
		return err
	}
	data, err := prototext.MarshalOptions{Multiline: true, EmitASCII: true}.Marshal(m)
	if err != nil {
		return err
	}
	// The library varies its spacing from one build to the next, which would show in users' version control.
	data = regexp.MustCompile(`(?m)^( *\w+:)  `).ReplaceAll(data, []byte("$1 "))
	_, err = w.Write(data)
	return err
}
