package gemm

import "unsafe"

const (
	smallRows    = 4
	smallWeights = 32 << 10 // elements
)

// isSmall reports whether p is a few rows times packed weights that fit one slice, and in bounds. A small network is a
// chain of these, each of which takes less time than describing and planning it in general would.
func isSmall(p *Product[float32]) bool {
	w := p.Packed
	if w == nil || w.engine.kind != kindFloat32 || w.k != p.K || w.n != p.N || w.k > w.engine.depth ||
		w.k*w.padded > smallWeights || uint(p.M) > smallRows || p.A.Transposed || len(p.Batch)+len(p.Patches.Rows) != 0 ||
		p.A.Stride != p.K || p.CStride != p.N {
		return false
	}
	size := p.M * p.N
	return len(p.A.Data) >= p.M*p.K && len(p.C) >= size &&
		(len(p.Bias) == 0 || len(p.Bias) >= p.N) && (len(p.Residual) == 0 || len(p.Residual) >= size)
}

// multiplySmall computes a product that isSmall, with the same sums as the general path.
func (s *workspace) multiplySmall(p *Product[float32]) {
	w, t := p.Packed, &s.tile
	e, rows := w.engine, s.tabulate(p.M, 4*p.K)
	s.segments[0] = 0
	t.a, t.segments, t.segmentCount, t.run, t.step = pointer(p.A.Data), &s.segments[0], 1, p.K, 4
	t.ldc, t.panelStride, t.aheadStep, t.finish = 4*p.N, 4*w.width*p.K, 0, finishNone
	finished := t.setFinish(p.Activation)
	for left := 0; left < p.N; left += w.width {
		width := min(w.width, w.padded-left)
		t.b, t.ldb, t.tail = unsafe.Pointer(&w.data[4*left*p.K]), 4*width, e.tail(p.N-left, width)
		t.c, t.addend, t.bias = pointer(p.C[left:]), offset(pointer(p.Residual), 4*left), offset(pointer(p.Bias), 4*left)
		left += (t.span(e, rows, width, p.N-left) - 1) * w.width
	}
	t.release()
	if c := p.C[:p.M*p.N]; !finished {
		p.Activation.Apply(c, c)
	}
}
