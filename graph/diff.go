package graph

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
)

// Diff returns "" if two GraphDefs describe the same graph, and otherwise their differences, one a line.
//
// The order of operations, control inputs and functions does not matter; "x" is the same input as "x:0"; and attributes
// are compared with [opdef.Equal]. Versions, full types and debug information are ignored.
func Diff(want, got *tfpb.GraphDef) string { return DiffOptions{}.Graph(want, got) }

// DiffOptions makes [Diff] more lenient.
type DiffOptions struct {
	// IgnoreInternalAttrs skips operations' attributes whose names begin with an underscore.
	IgnoreInternalAttrs bool
	// IgnoreDefaults takes an absent attribute to be the same as one that has its op's default value.
	IgnoreDefaults bool
}

// Graph is [Diff] with the options.
func (o DiffOptions) Graph(want, got *tfpb.GraphDef) string {
	return describeDifferences(o.List(want, got))
}

// A Difference is one thing that two graphs do not share.
type Difference struct {
	// Where names the thing, as in `op "x": attribute "shape"`.
	Where string
	// Missing is set if only the wanted graph has it, and Unexpected if only the other does.
	Missing, Unexpected bool
	// Want and Got describe it, if both have it.
	Want, Got string
}

func (d Difference) String() string {
	switch {
	case d.Missing:
		return d.Where + " is missing"
	case d.Unexpected:
		return d.Where + " is unexpected"
	}
	return fmt.Sprintf("%s: got %s, want %s", d.Where, d.Got, d.Want)
}

// List returns all the differences, of which [DiffOptions.Graph] describes the first.
func (o DiffOptions) List(want, got *tfpb.GraphDef) []Difference {
	d := &differ{DiffOptions: o}
	d.nodes("", want.GetNode(), got.GetNode())
	name := func(fn *tfpb.FunctionDef) string { return fn.GetSignature().GetName() }
	diffLists(d, "function", want.GetLibrary().GetFunction(), got.GetLibrary().GetFunction(), name, d.function)
	diffLists(d, "gradient of", want.GetLibrary().GetGradient(), got.GetLibrary().GetGradient(),
		(*tfpb.GradientDef).GetFunctionName, func(where string, want, got *tfpb.GradientDef) {
			d.text(where, want.GetGradientFunc(), got.GetGradientFunc())
		})
	return d.found
}

// Function is [DiffOptions.Graph] for two functions.
func (o DiffOptions) Function(want, got *tfpb.FunctionDef) string {
	d := &differ{DiffOptions: o}
	d.function(fmt.Sprintf("function %q", want.GetSignature().GetName()), want, got)
	return describeDifferences(d.found)
}

// maxDifferences is how many differences are written out.
const maxDifferences = 20

func describeDifferences(all []Difference) string {
	var lines []string
	for _, d := range all[:min(len(all), maxDifferences)] {
		lines = append(lines, d.String())
	}
	if len(all) > maxDifferences {
		lines = append(lines, fmt.Sprintf("and %d more differences", len(all)-maxDifferences))
	}
	return strings.Join(lines, "\n")
}

type differ struct {
	DiffOptions
	found []Difference
}

func (d *differ) changed(where, want, got string) {
	d.found = append(d.found, Difference{Where: where, Want: want, Got: got})
}

func (d *differ) text(where, want, got string) {
	if want != got {
		d.changed(where, strconv.Quote(want), strconv.Quote(got))
	}
}

// diffMaps reports the keys that only one side has, and calls both for the others.
func diffMaps[V any](d *differ, what string, want, got map[string]V, both func(where string, want, got V)) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		where := what + " " + strconv.Quote(key)
		w, wanted := want[key]
		if g, present := got[key]; present && wanted {
			both(where, w, g)
		} else {
			d.found = append(d.found, Difference{Where: where, Missing: !present, Unexpected: !wanted})
		}
	}
}

// diffLists is diffMaps for lists whose elements have names. A repeated name gets a suffix, so that it is compared too.
func diffLists[V any](d *differ, what string, want, got []V, name func(V) string, both func(where string, want, got V)) {
	index := func(list []V) map[string]V {
		byName, count := make(map[string]V, len(list)), map[string]int{}
		for _, v := range list {
			key := name(v)
			if _, taken := byName[key]; taken {
				count[key]++
				key += fmt.Sprintf(" (repeat %d)", count[key])
			}
			byName[key] = v
		}
		return byName
	}
	diffMaps(d, what, index(want), index(got), both)
}

func (d *differ) nodes(prefix string, want, got []*tfpb.NodeDef) {
	diffLists(d, prefix+"op", want, got, (*tfpb.NodeDef).GetName, func(where string, want, got *tfpb.NodeDef) {
		d.text(where+": type", want.GetOp(), got.GetOp())
		d.text(where+": device", want.GetDevice(), got.GetDevice())
		if w, g := canonicalInputs(want), canonicalInputs(got); !slices.Equal(w, g) {
			d.changed(where+": inputs", fmt.Sprintf("%q", w), fmt.Sprintf("%q", g))
		}
		d.attrs(where, d.relevantAttrs(want), d.relevantAttrs(got))
	})
}

func canonicalInputs(n *tfpb.NodeDef) []string {
	var data, control []string
	for _, input := range n.GetInput() {
		switch {
		case strings.HasPrefix(input, "^"):
			control = append(control, input)
		case strings.Count(input, ":") == 1:
			data = append(data, strings.TrimSuffix(input, ":0"))
		default:
			data = append(data, input)
		}
	}
	slices.Sort(control)
	return append(data, slices.Compact(control)...)
}

func (d *differ) relevantAttrs(n *tfpb.NodeDef) opdef.Attrs {
	attrs := opdef.Attrs(n.GetAttr())
	if d.IgnoreDefaults {
		attrs = opdef.WithDefaults(opdef.Lookup(n.GetOp()), attrs)
	}
	if d.IgnoreInternalAttrs {
		attrs = maps.Clone(attrs)
		maps.DeleteFunc(attrs, func(name string, _ *tfpb.AttrValue) bool { return strings.HasPrefix(name, "_") })
	}
	return attrs
}

func (d *differ) attrs(where string, want, got opdef.Attrs) {
	diffMaps(d, where+": attribute", want, got, func(where string, want, got *tfpb.AttrValue) {
		if opdef.Equal(want, got) {
			return
		}
		if w, g := opdef.Format(want), opdef.Format(got); w != g {
			d.changed(where, w, g)
		} else {
			d.changed(where, "another "+opdef.Kind(want)+" that prints the same", g+" ("+opdef.Kind(got)+")")
		}
	})
}

func (d *differ) function(where string, want, got *tfpb.FunctionDef) {
	if w, g := canonicalSignature(want), canonicalSignature(got); !proto.Equal(w, g) {
		d.changed(where+": signature", "{"+oneLine(w)+"}", "{"+oneLine(g)+"}")
	}
	d.attrs(where, want.GetAttr(), got.GetAttr())
	for i := range uint32(len(want.GetSignature().GetInputArg())) {
		d.attrs(fmt.Sprintf("%s: argument %d", where, i), want.GetArgAttr()[i].GetAttr(), got.GetArgAttr()[i].GetAttr())
	}
	d.nodes(where+": ", want.GetNodeDef(), got.GetNodeDef())
	diffMaps(d, where+": output", want.GetRet(), got.GetRet(), d.text)
	diffMaps(d, where+": control output", want.GetControlRet(), got.GetControlRet(), d.text)
}

// canonicalSignature sorts the parts of a signature whose order means nothing.
func canonicalSignature(fn *tfpb.FunctionDef) *tfpb.OpDef {
	sig := new(tfpb.OpDef)
	proto.Merge(sig, fn.GetSignature())
	slices.Sort(sig.ControlOutput)
	slices.SortFunc(sig.Attr, func(a, b *tfpb.OpDef_AttrDef) int { return strings.Compare(a.GetName(), b.GetName()) })
	return sig
}

func oneLine(m proto.Message) string { return strings.Join(strings.Fields(prototext.Format(m)), " ") }
