package summary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/cmd/weft/internal/feed"
	"github.com/weft/weft/cmd/weft/internal/model"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/tensor"
)

// program returns Go source that runs s on zeros. It calls a declared signature by its key, and anything else by the
// names of its tensors.
func program(m *model.Model, s *savedmodel.Signature, custom bool) string {
	loader := m.Loader()
	packages := append(slices.Clone(loader.Packages), "tensor")
	byKey := !loader.Graph && !m.Guessed && !custom
	lines := []string{"ctx := context.Background()", loader.Code}
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if loader.Graph {
		packages = append(packages, "session")
		add("sess, err := session.New(g, session.WithSoftPlacement())\ncheck(err)\ndefer sess.Close()")
	} else if add("defer model.Close()"); !byKey {
		add("sess := model.Session()")
	}
	var names []string
	for _, op := range m.Initializers(s) {
		names = append(names, op.Name())
	}
	if names != nil {
		add("_, err = sess.RunNames(ctx, nil, nil, session.TargetNames(%#v...))\ncheck(err)", names)
	}
	add("\ninputs := map[string]*tensor.Dense{}")
	for _, p := range s.Inputs {
		name := p.Tensor.Name()
		if byKey {
			name = p.Name
		}
		if p.Default == nil {
			add("inputs[%q], err = %s // %v\ncheck(err)", name, zeros(model.LikelySpec(p)), p.Spec)
		}
	}
	if byKey {
		add("outputs, err := model.Call(ctx, %q, inputs)", s.Key)
	} else {
		names = nil
		for _, p := range s.Outputs {
			names = append(names, p.Tensor.Name())
		}
		add("outputs, err := sess.RunNames(ctx, inputs, %#v)", names)
	}
	add("check(err)")
	for i, p := range s.Outputs {
		var key any = i
		if byKey {
			key = p.Name
		}
		add("fmt.Println(%q, outputs[%#v])", p.Name, key)
	}

	var b strings.Builder
	b.WriteString("package main\n\nimport (\n\t\"context\"\n\t\"fmt\"\n\t\"log\"\n\n")
	slices.Sort(packages)
	for _, name := range slices.Compact(packages) {
		fmt.Fprintf(&b, "\t\"github.com/weft/weft/%s\"\n", name)
	}
	b.WriteString(")\n\nfunc main() {\n")
	for line := range strings.SplitSeq(strings.Join(lines, "\n"), "\n") {
		b.WriteString(strings.TrimRight("\t"+line, "\t") + "\n")
	}
	b.WriteString("}\n\nfunc check(err error) {\n\tif err != nil {\n\t\tlog.Fatal(err)\n\t}\n}\n")
	return b.String()
}

// zeros returns an expression for a tensor that fits spec.
func zeros(spec tensor.Spec) string {
	dims, sizes := feed.TypicalDims(spec.Shape), ""
	for _, n := range dims {
		sizes += fmt.Sprintf(", %d", n)
	}
	switch d := spec.DType; {
	case d.Storage() != d || d == tensor.Float16 || d == tensor.BFloat16 || !d.IsPlain() && d != tensor.String:
		return fmt.Sprintf("tensor.New(tensor.DType(%d)%s)", d, sizes)
	default: // The names of these dtypes are those of their Go types.
		return fmt.Sprintf("tensor.FromSlice(make([]%v, %d)%s)", d, tensor.ShapeOf(dims...).Len(), sizes)
	}
}
