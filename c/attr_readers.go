package main

// #include "bridge.h"
import "C"

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// An attrReader copies an attribute's value out of a setter's arguments. It is a function so that it runs where its
// panics are caught. Graphs and eager ops share the readers.
type attrReader func() (*tfpb.AttrValue, error)

func same[T any](value T) T                    { return value }
func goBool(b C.uchar) bool                    { return b != 0 }
func goDType(dtype C.TF_DataType) tensor.DType { return tensor.DType(dtype) }

func scalarAttr(value any) attrReader {
	return func() (*tfpb.AttrValue, error) { return opdef.Value(value) }
}

func listAttr[From, To any](values *From, n C.int, convert func(From) To) attrReader {
	return func() (*tfpb.AttrValue, error) { return opdef.Value(mapped(array(values, n), convert)) }
}

// raggedAttr reads a list whose elements each have an address and a length.
func raggedAttr[From, Length, To any](values **From, lengths *Length, n C.int, read func(*From, Length) To) attrReader {
	return func() (*tfpb.AttrValue, error) {
		list := make([]To, len(array(values, n)))
		for i := range list {
			list[i] = read(array(values, n)[i], array(lengths, n)[i])
		}
		return opdef.Value(list)
	}
}

func stringAt(data *byte, length C.size_t) string { return string(array(data, length)) }

func stringAttr(data *byte, length C.size_t) attrReader {
	return func() (*tfpb.AttrValue, error) { return opdef.Value(stringAt(data, length)) }
}

func stringsAttr(values **byte, lengths *C.size_t, n C.int) attrReader {
	return raggedAttr(values, lengths, n, stringAt)
}

func functionNameAttr(data *byte, length C.size_t) attrReader {
	return func() (*tfpb.AttrValue, error) { return opdef.Value(&tfpb.NameAttrList{Name: stringAt(data, length)}) }
}

func shapeAttr(dims *C.int64_t, rank C.int) attrReader {
	return func() (*tfpb.AttrValue, error) { return opdef.Value(shapeOf(dims, rank)) }
}

func shapesAttr(dims **C.int64_t, ranks *C.int, n C.int) attrReader {
	return raggedAttr(dims, ranks, n, shapeOf)
}

func shapeProtoAt(data *byte, length C.size_t) *tfpb.TensorShapeProto {
	shape := new(tfpb.TensorShapeProto)
	must(parse(array(data, length), shape))
	return shape
}

func shapeProtoAttr(data *byte, length C.size_t) attrReader {
	return func() (*tfpb.AttrValue, error) { return opdef.Value(shapeProtoAt(data, length)) }
}

func shapeProtosAttr(values **byte, lengths *C.size_t, n C.int) attrReader {
	return raggedAttr(values, lengths, n, shapeProtoAt)
}

// tensorAttr writes several strings as TensorFlow does: in tensor_content, after all their lengths.
func tensorAttr(t *C.TF_Tensor) attrReader {
	return func() (*tfpb.AttrValue, error) {
		v, err := opdef.Value(goTensor(t))
		if p := v.GetTensor(); len(p.GetStringVal()) > 1 {
			for _, s := range p.StringVal {
				p.TensorContent = binary.AppendUvarint(p.TensorContent, uint64(len(s)))
			}
			p.TensorContent, p.StringVal = append(p.TensorContent, slices.Concat(p.StringVal...)...), nil
		}
		return v, err
	}
}

func tensorsAttr(values **C.TF_Tensor, n C.int) attrReader { return listAttr(values, n, goTensor) }

func protoAttr(data *byte, length C.size_t) attrReader {
	return func() (*tfpb.AttrValue, error) {
		v := new(tfpb.AttrValue)
		return v, parse(array(data, length), v)
	}
}
