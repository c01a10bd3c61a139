package state

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/tensor"
)

func addOptimizers(t table.Table) {
	single := t.Where("T", tensor.Float32, tensor.Float16, tensor.BFloat16)
	addRules(single, fieldRules[float32](), realRules[float32](), vectorRules())
	addRules(table.Of[float64](t), fieldRules[float64](), realRules[float64]())
	addRules(table.Of[complex64](t), fieldRules[complex64]())
	addRules(table.Of[complex128](t), fieldRules[complex128]())
}

// addRules lists each rule under every form that its op has. A later set overrides an earlier one.
func addRules[T num.Field](t table.Table, sets ...map[string]rule[T]) {
	for _, set := range slices.Backward(sets) {
		for name, r := range set {
			for _, form := range []string{"Apply", "ResourceApply", "SparseApply", "ResourceSparseApply"} {
				if op := form + name; hasForm(form, name) && !overridden(t, op, tensor.DTypeOf[T]()) {
					t.Add(op, func(n *kernel.Node) (kernel.Func, error) { return newOptimizer(n, r) })
				}
			}
		}
	}
}

func hasForm(form, name string) bool {
	switch name {
	case "KerasMomentum":
		return strings.HasPrefix(form, "Resource")
	case "AdamWithAmsgrad":
		return form == "ResourceApply"
	case "GradientDescent", "Adam", "AdaMax", "AddSign", "PowerSign":
		return !strings.Contains(form, "Sparse")
	}
	return true
}

func overridden(t table.Table, op string, dtype tensor.DType) bool {
	return slices.ContainsFunc(t.Defs(op), func(def kernel.Def) bool { return def.Types[0].Allowed[0] == dtype })
}

// maxSlots is the most variables that one optimiser updates, the weights included.
const maxSlots = 4

// A layout says which input of an optimiser plays which part. The variables come first.
type layout struct {
	names         []string
	dtype         tensor.DType
	slots         int
	grad, indices int // indices is 0 in the dense forms
	scalars       []int
}

func newLayout(n *kernel.Node) *layout {
	l := &layout{dtype: n.Type("T")}
	for i, arg := range opdef.Lookup(n.Op).GetInputArg() {
		l.names = append(l.names, arg.GetName())
		switch name := arg.GetName(); {
		case arg.GetIsRef() || tensor.DType(arg.GetType()) == tensor.Resource:
			l.slots++
		case name == "grad" || name == "delta":
			l.grad = i
		case name == "indices":
			l.indices = i
		default:
			l.scalars = append(l.scalars, i)
		}
	}
	return l
}

// edit locks the variables and checks that they have one shape.
func (l *layout) edit(c *kernel.Call, values []*tensor.Dense) (err error) {
	var vars [maxSlots]*kernel.Variable
	for i := range values {
		if vars[i], err = variable(c, i, l.dtype); err != nil {
			return err
		}
	}
	err = c.Edit(values, vars[:l.slots]...)
	for i := 1; i < l.slots && err == nil; i++ {
		err = checkSameShape(values[0], values[i], l.names[i])
	}
	return err
}

// rows checks the gradient of a sparse form against the weights, and returns the row that each of its rows updates.
func (l *layout) rows(c *kernel.Call, weights *tensor.Dense) ([]int, error) {
	grad, indices := c.In(l.grad), c.In(l.indices)
	if err := args.MinRank(weights, "var", 1); err != nil {
		return nil, err
	}
	if err := args.Rank(indices, "indices", 1); err != nil {
		return nil, err
	}
	if grad.Rank() == 0 || grad.Dim(0) != indices.Len() || !slices.Equal(grad.Dims()[1:], weights.Dims()[1:]) {
		return nil, args.Invalid("grad must hold %d rows of var, whose shape is %v, but has shape %v",
			indices.Len(), weights.Shape(), grad.Shape())
	}
	rows, err := args.Indices(c, indices)
	for i, row := range rows {
		if row < 0 || row >= weights.Dim(0) {
			return nil, args.Invalid("indices[%d] = %d is not in [0, %d)", i, row, weights.Dim(0))
		}
	}
	return rows, err
}

// An update is one call of an optimiser.
type update[T num.Field] struct {
	*layout
	settings[T]
	rule    rule[T]
	values  [maxSlots]*tensor.Dense
	grads   *tensor.Dense
	scratch []T // workspace elements for each worker
}

// workspace holds a block for each variable and the gradient, if they are of a half type, and a temporary one.
const workspace = (maxSlots + 2) * blockSize

// newOptimizer applies a rule to whole variables or, in order, to the rows that indices name.
func newOptimizer[T num.Field](n *kernel.Node, r rule[T]) (kernel.Func, error) {
	l := newLayout(n)
	fixed := settings[T]{
		sparse: l.indices > 0, nesterov: n.Bool("use_nesterov"),
		updateSlots: n.Bool("update_slots"), linearByRate: n.Bool("multiply_linear_by_lr"),
	}
	return func(c *kernel.Call) (err error) {
		u := kernel.Local[update[T]](c)
		u.layout, u.settings, u.rule, u.grads = l, fixed, r, c.In(l.grad)
		if err := l.edit(c, u.values[:l.slots]); err != nil {
			return err
		}
		if u.scratch, err = kernel.Scratch[T](c, c.Workers(), workspace); err != nil {
			return err
		}
		if err := u.readSettings(c); err != nil {
			return err
		}
		if l.indices > 0 {
			err = u.applyRows(c)
		} else if err = checkSameShape(u.values[0], u.grads, l.names[l.grad]); err == nil {
			err = table.Team(c).For(blocks(u.grads.Len()), l.slots*blockSize/4, u)
		}
		if err != nil {
			return err
		}
		return forwardRef(c)
	}, nil
}

func (u *update[T]) readSettings(c *kernel.Call) error {
	for _, i := range u.scalars {
		if err := args.Rank(c.In(i), u.names[i], 0); err != nil {
			return err
		}
		if u.names[i] == "global_step" {
			u.step = kernel.In[int64](c, i)[0]
		} else {
			*u.field(u.names[i]) = u.load(u.scratch[:1], c.In(i), 0)[0]
		}
	}
	if u.rule.prepare == nil {
		return nil
	}
	return u.rule.prepare(&u.settings)
}

// Run updates the blocks in [lo, hi).
func (u *update[T]) Run(worker, lo, hi int) {
	lo, hi = lo*blockSize, min(hi*blockSize, u.grads.Len())
	u.apply(worker, lo, lo, hi-lo)
}

func (u *update[T]) applyRows(c *kernel.Call) error {
	rows, err := u.rows(c, u.values[0])
	if err != nil || u.grads.Len() == 0 {
		return err
	}
	width := u.grads.Len() / len(rows)
	for i := 0; i < len(rows) && err == nil; i++ {
		u.apply(0, rows[i]*width, i*width, width)
		if i%256 == 255 {
			err = c.Err()
		}
	}
	return err
}

// apply updates n elements of each variable from to on, with those of the gradient from from on.
func (u *update[T]) apply(worker, to, from, n int) {
	scratch := u.scratch[worker*workspace:]
	for done := 0; done < n; done += blockSize {
		size := min(n-done, blockSize)
		var slots [maxSlots][]T
		for i, value := range u.values[:u.slots] {
			slots[i] = u.load(scratch[i*blockSize:][:size], value, to+done)
		}
		g := u.load(scratch[maxSlots*blockSize:][:size], u.grads, from+done)
		u.rule.apply(&u.settings, block[T]{slots, g, scratch[(maxSlots+1)*blockSize:][:size]})
		if table.IsHalf(u.dtype) {
			for i, value := range u.values[:u.slots] {
				narrow(value, to+done, any(slots[i]).([]float32))
			}
		}
	}
}

// load returns len(buffer) elements of t from offset on: in place, or widened into buffer from a half type.
func (u *update[T]) load(buffer []T, t *tensor.Dense, offset int) []T {
	if table.IsHalf(u.dtype) {
		widen(any(buffer).([]float32), t, offset)
		return buffer
	}
	return tensor.MustData[T](t)[offset:][:len(buffer)]
}
