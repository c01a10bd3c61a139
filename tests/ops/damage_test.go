package ops_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// A wreck is a copy of a golden's graph and feeds, to be damaged.
type wreck struct {
	vandal
	def   *tfpb.GraphDef
	feeds []map[string]*tensor.Dense // for each step
	nodes []*tfpb.NodeDef            // those of functions too
}

// damage does one to three kinds of harm, and returns the serialized graph.
func (w *wreck) damage() []byte {
	if w.IntN(2) == 0 {
		w.hideShapes()
	}
	w.nodes = slices.Clone(w.def.Node)
	for _, f := range w.def.GetLibrary().GetFunction() {
		w.nodes = append(w.nodes, f.NodeDef...)
	}
	for range pick(w.vandal, 1, 1, 2, 3) {
		pick(w.vandal, w.values, w.values, w.values, w.attribute, w.attribute, w.dtypes, w.edge, w.function)()
	}
	data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(w.def) // Damage keeps names valid UTF-8.
	if w.IntN(8) == 0 {
		return w.bytes(data)
	}
	return data
}

func constant(n *tfpb.NodeDef) *tensor.Dense {
	t, _ := tensor.FromProto(n.Attr["value"].GetTensor()) // What is already damaged is left alone.
	return t
}

// hideShapes turns constants into feeds, and forgets the shapes of placeholders. Damage then gets past the checks of
// import, to the kernels.
func (w *wreck) hideShapes() {
	for _, n := range w.def.Node {
		if value := constant(n); n.Op == "Const" && value != nil {
			n.Op = "Placeholder"
			for _, feeds := range w.feeds {
				if feeds[n.Name+":0"] == nil {
					feeds[n.Name+":0"] = value
				}
			}
		}
		if n.Op == "Placeholder" {
			n.Attr = map[string]*tfpb.AttrValue{"dtype": n.Attr["dtype"]}
		}
	}
}

// values damages the constants and one step's feeds.
func (w *wreck) values() {
	var all []*tensor.Dense
	var store []func(*tensor.Dense)
	for _, n := range w.nodes {
		if value := constant(n); value != nil {
			all = append(all, value)
			store = append(store, func(t *tensor.Dense) { n.Attr["value"].Value = &tfpb.AttrValue_Tensor{Tensor: t.Proto()} })
		}
	}
	feeds := pick(w.vandal, w.feeds...)
	for _, name := range slices.Sorted(maps.Keys(feeds)) {
		all, store = append(all, feeds[name]), append(store, func(t *tensor.Dense) { feeds[name] = t })
	}
	if len(all) > 0 {
		w.tensors(all)
	}
	for i, t := range all {
		store[i](t)
	}
}

// node returns a node, and favours those that compute.
func (w *wreck) node() *tfpb.NodeDef {
	n := new(tfpb.NodeDef)
	for range min(4, len(w.nodes)) {
		if n = pick(w.vandal, w.nodes...); n.Op != "Const" && n.Op != "Placeholder" {
			break
		}
	}
	return n
}

func (w *wreck) attribute() {
	n := w.node()
	if len(n.Attr) == 0 {
		return
	}
	names := slices.Sorted(maps.Keys(n.Attr))
	name := pick(w.vandal, names...)
	if n.Attr[name].GetType() != 0 { // Most attributes are dtypes, whose damage rarely gets far.
		name = pick(w.vandal, names...)
	}
	switch w.IntN(20) {
	case 0:
		delete(n.Attr, name)
	case 1:
		n.Attr[name] = proto.CloneOf(n.Attr[pick(w.vandal, names...)])
	default:
		w.attrValue(n.Attr[name])
	}
}

func (w *wreck) attrValue(value *tfpb.AttrValue) {
	switch v := value.GetValue().(type) {
	case *tfpb.AttrValue_I:
		v.I = w.integer(v.I)
	case *tfpb.AttrValue_F:
		v.F = float32(w.float())
	case *tfpb.AttrValue_B:
		v.B = !v.B
	case *tfpb.AttrValue_S:
		v.S = w.text(v.S)
	case *tfpb.AttrValue_Type:
		v.Type = w.dtype(v.Type)
	case *tfpb.AttrValue_Shape:
		w.shape(v.Shape)
	case *tfpb.AttrValue_Tensor:
		w.shape(v.Tensor.TensorShape) // It now lies about the data.
	case *tfpb.AttrValue_Func:
		w.callee(v.Func)
	case *tfpb.AttrValue_List:
		l := v.List
		l.I, l.S, l.Type = damageList(w, l.I, w.integer), damageList(w, l.S, w.text), damageList(w, l.Type, w.dtype)
		l.F = damageList(w, l.F, func(float32) float32 { return float32(w.float()) })
		l.Shape, l.Func = damageList(w, l.Shape, w.shape), damageList(w, l.Func, w.callee)
	}
}

// damageList drops, repeats or damages an element, or empties the list.
func damageList[T any](w *wreck, list []T, damage func(T) T) []T {
	if len(list) == 0 {
		return nil
	}
	at := w.IntN(len(list))
	switch w.IntN(10) {
	case 0:
		return nil
	case 1:
		return slices.Delete(list, at, at+1)
	case 2:
		return append(list, list[at])
	}
	list[at] = damage(list[at])
	return list
}

func (w *wreck) text(old []byte) []byte {
	for _, kind := range [][]string{{"SAME", "VALID", "EXPLICIT"}, {"NHWC", "NCHW", "NCHW_VECT_C"}, {"NDHWC", "NCDHW"}} {
		if slices.Contains(kind, string(old)) {
			return []byte(pick(w.vandal, kind...))
		}
	}
	return w.bytes(append(old, "x"[:w.IntN(2)]...))
}

func (w *wreck) dtype(old tfpb.DataType) tfpb.DataType {
	return tfpb.DataType(pick(w.vandal, w.IntN(33), w.IntN(24), w.IntN(24), int(old)+100, -1))
}

func (w *wreck) shape(s *tfpb.TensorShapeProto) *tfpb.TensorShapeProto {
	if s == nil {
		return s
	}
	switch w.IntN(6) {
	case 0:
		s.UnknownRank, s.Dim = !s.UnknownRank, nil
	case 1:
		s.Dim = append(s.Dim, &tfpb.TensorShapeProto_Dim{Size: w.integer(1)})
	default:
		s.Dim = damageList(w, s.Dim, func(d *tfpb.TensorShapeProto_Dim) *tfpb.TensorShapeProto_Dim {
			return &tfpb.TensorShapeProto_Dim{Size: w.integer(d.Size)}
		})
	}
	return s
}

// callee names any function, which may be the caller itself.
func (w *wreck) callee(f *tfpb.NameAttrList) *tfpb.NameAttrList {
	if functions := w.def.GetLibrary().GetFunction(); len(functions) > 0 {
		f.Name = pick(w.vandal, functions...).GetSignature().GetName()
	}
	return f
}

// dtypes changes one dtype into another throughout, so that the graph stays well typed.
func (w *wreck) dtypes() {
	from := pick(w.vandal, tensor.Float32, tensor.Int32, tensor.Int64, tensor.DType(w.node().Attr["T"].GetType()))
	to := tensor.DType(1 + w.IntN(int(tensor.Uint4)))
	retyped := func(t *tensor.Dense) *tensor.Dense {
		out, err := tensor.New(to, t.Dims()...)
		if err != nil || t.DType() != from {
			return t
		}
		if to != tensor.Bool {
			copy(out.Bytes(), t.Bytes())
		}
		return out
	}
	for _, n := range w.nodes {
		if value := constant(n); value != nil {
			n.Attr["value"].Value = &tfpb.AttrValue_Tensor{Tensor: retyped(value).Proto()}
		}
		for _, value := range n.Attr {
			if v, ok := value.GetValue().(*tfpb.AttrValue_Type); ok && v.Type == tfpb.DataType(from) {
				v.Type = tfpb.DataType(to)
			}
		}
	}
	for _, feeds := range w.feeds {
		for name, t := range feeds {
			feeds[name] = retyped(t)
		}
	}
}

// input returns an edge that some node reads, another output of its source, or a control edge from it.
func (w *wreck) input(old string) string {
	if n := w.node(); len(n.Input) > 0 {
		old = pick(w.vandal, n.Input...)
	}
	source, _, _ := strings.Cut(old, ":")
	return pick(w.vandal, old, old, old, old, source+":"+strconv.Itoa(w.IntN(3)), "^"+source)
}

func (w *wreck) edge() {
	n := w.node()
	if w.IntN(8) == 0 {
		n.Op = w.node().Op
		return
	}
	n.Input = damageList(w, n.Input, w.input)
}

// function damages what a function takes or returns.
func (w *wreck) function() {
	functions := w.def.GetLibrary().GetFunction()
	if len(functions) == 0 {
		w.attribute()
		return
	}
	f := pick(w.vandal, functions...)
	if args := pick(w.vandal, nil, &f.Signature.InputArg, &f.Signature.OutputArg); args != nil {
		*args = damageList(w, *args, func(arg *tfpb.OpDef_ArgDef) *tfpb.OpDef_ArgDef {
			arg.Type = w.dtype(arg.Type)
			return arg
		})
	} else if results := slices.Sorted(maps.Keys(f.Ret)); len(results) > 0 {
		f.Ret[pick(w.vandal, results...)] = w.input("")
	}
}
