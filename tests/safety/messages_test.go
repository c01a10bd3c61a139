package safety_test

import (
	"math"
	"math/rand/v2"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// damageFields changes or removes a few fields of m, as the seed says; zero changes none. Unlike most changes to its
// bytes, that leaves a message which parses.
func damageFields(m proto.Message, seed uint64) {
	if seed == 0 {
		return
	}
	r := rand.New(rand.NewPCG(seed, 0))
	var edits []func()
	_ = protorange.Options{Stable: true}.Range(m.ProtoReflect(), func(path protopath.Values) error { // It cannot fail.
		if path.Len() < 2 {
			return nil
		}
		parent, last := path.Index(-2).Value, path.Index(-1)
		switch last.Step.Kind() {
		case protopath.FieldAccessStep:
			field := last.Step.FieldDescriptor()
			edits = append(edits, func() {
				if value, ok := damagedValue(r, last.Value); ok {
					parent.Message().Set(field, value)
				} else if !field.IsList() || r.IntN(4) == 0 {
					parent.Message().Clear(field)
				} else if list := last.Value.List(); list.Len() > 0 {
					list.Truncate(list.Len() - 1)
				}
			})
		case protopath.ListIndexStep:
			edits = append(edits, func() {
				list, at := parent.List(), last.Step.ListIndex()
				if value, ok := damagedValue(r, last.Value); ok && at < list.Len() && r.IntN(8) > 0 {
					list.Set(at, value)
				} else {
					list.Append(last.Value)
				}
			})
		default:
		}
		return nil
	}, nil)
	for range min(len(edits), 1+r.IntN(3)) {
		edits[r.IntN(len(edits))]()
	}
}

// damagedValue returns a hostile number in place of a number, or a near miss of some bytes.
func damagedValue(r *rand.Rand, old protoreflect.Value) (protoreflect.Value, bool) {
	integers := []int64{0, 0, 1, 1, 2, 3, 7, -1, -2, -9, math.MaxInt32, math.MinInt32, 1 << 40, math.MaxInt64, math.MinInt64}
	floats := []float64{0, -1, 1e-30, 1e9, 1e30, math.Inf(1), math.NaN()}
	integer, float := integers[r.IntN(len(integers))], floats[r.IntN(len(floats))]
	switch v := old.Interface().(type) {
	case int64:
		return protoreflect.ValueOf(integer), true
	case int32:
		return protoreflect.ValueOf(int32(integer)), true
	case protoreflect.EnumNumber:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(r.IntN(25))), true
	case float32:
		return protoreflect.ValueOf(float32(float)), true
	case []byte:
		if len(v) > 0 {
			v[r.IntN(len(v))] = byte(integer)
		}
		return old, true
	}
	return old, false
}
