package linalg

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/einsum"
	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/shapes"
)

// The tensors that an index steps through.
const (
	left = iota
	right
	result
	staged // the result, before it is rearranged
)

// An index is one label of size 2 or more. Its stride is 0 in a tensor that lacks it, and the sum of several strides
// where it runs along a diagonal.
type index struct {
	size   int
	stride [4]int
}

type indices []*index

// where returns the indices that the inputs and the result have or lack as stated.
func (x indices) where(inLeft, inRight, inResult bool) indices {
	return slices.DeleteFunc(slices.Clone(x), func(i *index) bool {
		return i.stride[left] != 0 != inLeft || i.stride[right] != 0 != inRight || i.stride[result] != 0 != inResult
	})
}

// in returns the indices of a tensor, outermost first.
func (x indices) in(t int) indices {
	x = slices.DeleteFunc(slices.Clone(x), func(i *index) bool { return i.stride[t] == 0 })
	slices.SortStableFunc(x, func(a, b *index) int { return cmp.Compare(b.stride[t], a.stride[t]) })
	return x
}

func (x indices) count() int {
	n := 1
	for _, i := range x {
		n *= i.size
	}
	return n
}

// dims spells the indices as digits over a tensor, joining neighbours that step as one.
func (x indices) dims(t int) []gemm.Dim {
	dims := []gemm.Dim{{Size: 1, Stride: 1}}
	for _, i := range x {
		if last := &dims[len(dims)-1]; last.Size == 1 || last.Stride == i.size*i.stride[t] {
			*last = gemm.Dim{Size: last.Size * i.size, Stride: i.stride[t]}
		} else {
			dims = append(dims, gemm.Dim{Size: i.size, Stride: i.stride[t]})
		}
	}
	return dims
}

// splitRun cuts off the longest tail of the indices that steps through a tensor as one.
func (x indices) splitRun(t int) (rest, run indices) {
	cut := 0
	for len(x[cut:].dims(t)) > 1 {
		cut++
	}
	return x[:cut], x[cut:]
}

// makeDense lays a tensor out in the order of the indices.
func (x indices) makeDense(t int) {
	stride := 1
	for _, i := range slices.Backward(x) {
		i.stride[t], stride = stride, stride*i.size
	}
}

func (x indices) strides(t int) []int {
	strides := make([]int, len(x))
	for j, i := range x {
		strides[j] = i.stride[t]
	}
	return strides
}

// A rearrangement is a strided copy.
type rearrangement struct {
	dims, from, to []int
}

func (x indices) rearrangement(from, to []int) *rearrangement {
	r := &rearrangement{from: from, to: to}
	for _, i := range x {
		r.dims = append(r.dims, i.size)
	}
	return r
}

// A summation adds up an input along the indices that nothing else has, as a product with a column of ones.
type summation struct {
	kept, summed int
	patches      gemm.Patches
}

// An einsumPlan is how to evaluate an equation for given shapes. Nil steps are skipped.
type einsumPlan struct {
	inputs [2][]int
	output []int
	// sparse is set if the result has elements that no step writes.
	sparse, empty bool
	sums          [2]*summation
	swap          bool
	gatherRight   *rearrangement
	product       *einsumProduct
	finish        *rearrangement
}

// An einsumProduct is a [gemm.Product] without its data.
type einsumProduct struct {
	m, n, k, bStride, cStride int
	transposed                bool
	patches                   gemm.Patches
	batch                     []gemm.Axis
	// packKey describes how the right matrix is read from its input. It is empty unless there is just one.
	packKey einsumPackKey
}

type einsumPackKey string

func planEinsum(b *einsum.Binding, inputs ...[]int) *einsumPlan {
	p := &einsumPlan{output: b.OutputDims()}
	all := make(indices, len(b.Sizes))
	for label, size := range b.Sizes {
		all[label] = &index{size: size}
	}
	place := func(t int, labels, dims []int) {
		for axis, stride := range shapes.BroadcastStrides(nil, dims, len(dims), true) {
			all[labels[axis]].stride[t] += stride
		}
	}
	for t, dims := range inputs {
		p.inputs[t] = slices.Clone(dims)
		p.empty = p.empty || slices.Contains(dims, 0)
		place(t, b.Inputs[t], dims)
	}
	place(result, b.Output, p.output)
	all = slices.DeleteFunc(all, func(i *index) bool { return i.size < 2 })
	if p.sparse = p.empty || all.in(result).count() != shapes.Product(p.output); p.empty {
		return p
	}
	for t := range inputs {
		p.sums[t] = planSummation(all, t)
	}
	if len(inputs) == 1 {
		kept := all.in(result)
		p.finish = kept.rearrangement(kept.strides(left), kept.strides(result))
	} else {
		p.planProduct(all)
	}
	return p
}

func planSummation(all indices, t int) *summation {
	summed := all.where(t == left, t == right, false).in(t)
	if len(summed) == 0 {
		return nil
	}
	cols := summed.dims(t)
	for _, i := range summed {
		i.stride[t] = 0
	}
	kept := all.in(t)
	s := &summation{kept: kept.count(), summed: summed.count(), patches: gemm.Patches{Rows: kept.dims(t), Cols: cols}}
	kept.makeDense(t)
	return s
}

// Below these sizes, one large product and a rearrangement beat many small products written in place.
const (
	minDirectRows = 8
	minDirectCols = 16
)

// planProduct reads the left input through any strides, the right one in place if it is a matrix or the transpose
// of one, and writes the result in place if its rows are contiguous.
func (p *einsumPlan) planProduct(all indices) {
	kept := all.in(result)
	if p.swap = len(kept) > 0 && kept[len(kept)-1].stride[right] == 0; p.swap {
		for _, i := range all {
			i.stride[left], i.stride[right] = i.stride[right], i.stride[left]
		}
	}
	batch, inner := kept.where(true, true, true), all.where(true, true, false).in(right)
	allRows, allCols := kept.where(true, false, true), kept.where(false, true, true)
	moreRows, rows := allRows.splitRun(result)
	moreCols, cols := allCols.splitRun(result)
	target := result
	if cols.dims(result)[0].Stride != 1 || len(moreRows) > 0 && rows.count() < minDirectRows ||
		len(moreCols) > 0 && cols.count() < minDirectCols {
		target, moreRows, rows, moreCols, cols = staged, nil, allRows, nil, allCols
		slices.Concat(batch, rows, cols).makeDense(staged)
		p.finish = kept.rearrangement(kept.strides(staged), kept.strides(result))
	}
	q := &einsumProduct{m: rows.count(), n: cols.count(), k: inner.count()}
	k, n := inner.dims(right), cols.dims(right)
	if len(batch)+len(moreCols) == 0 {
		q.packKey = einsumPackKey(fmt.Sprint(k, n))
	}
	if len(k) > 1 || len(n) > 1 || k[0].Stride != 1 && n[0].Stride != 1 {
		order := slices.Concat(batch, moreCols, inner, cols)
		from := order.strides(right)
		order.makeDense(right)
		p.gatherRight = order.rearrangement(from, order.strides(right))
		k, n = inner.dims(right), cols.dims(right)
	}
	if q.bStride = k[0].Stride; n[0].Stride != 1 {
		q.bStride, q.transposed = n[0].Stride, true
	}
	q.patches = gemm.Patches{Rows: rows.dims(left), Cols: inner.dims(left)}
	q.cStride = max(rows.dims(target)[0].Stride, q.n)
	for _, i := range slices.Concat(batch, moreCols, moreRows) {
		q.batch = append(q.batch, gemm.Axis{Size: i.size, A: i.stride[left], B: i.stride[right], C: i.stride[target]})
	}
	p.product = q
}
