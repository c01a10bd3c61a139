package conv

import (
	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/par"
)

// Forward sets y to the convolution of x with f, put through the epilogue. The residual may be y itself.
func Forward[T gemm.Number](team *par.Team, s *Shape, y, x []T, f Filter[T], e gemm.Epilogue[T]) error {
	if len(y) == 0 {
		return nil
	}
	if len(x) == 0 || s.depth() == 0 {
		return gemm.Multiply(team, &gemm.Product[T]{
			M: len(y) / s.OutChannels, N: s.OutChannels, C: y, CStride: s.OutChannels, Epilogue: e,
		})
	}
	j := newDenseJob[T](team)
	defer j.release()
	return j.forward(s, y, x, f, e)
}

func (j *denseJob[T]) forward(s *Shape, y, x []T, f Filter[T], e gemm.Epilogue[T]) error {
	if f.Scale == nil && suitsWinograd[T](s) {
		return winogradForward(j.team, s, asFloats(y), asFloats(x), Filter[float32]{Data: asFloats(f.Data), packed: f.packed},
			gemm.Epilogue[float32]{Bias: asFloats(e.Bias), Residual: asFloats(e.Residual), Activation: e.Activation})
	}
	if f.packed == nil && len(e.Residual) == 0 && isDepthwise[T](s) {
		return j.depthwise(s, y, x, f, e)
	}
	if f.packed != nil && f.groups != s.Groups {
		merged := *s
		merged.Groups = f.groups
		s = &merged
	}
	n := s.OutChannels / s.Groups
	j.groups[0] = gemm.Axis{Size: s.Groups, A: s.InChannels / s.Groups, B: n, C: n, Bias: n}
	if f.packed != nil {
		j.groups[0].B = 1
	}
	p := gemm.Product[T]{
		N: n, K: s.depth(), B: gemm.Matrix[T]{Data: f.Data, Stride: s.OutChannels}, Scale: f.Scale, Packed: f.packed,
		CStride: s.OutChannels, Batch: j.groups[:], Epilogue: e,
	}
	for part := range s.slabs() {
		var err error
		if p.A.Data, p.Patches.Rows, p.Patches.Cols, err = j.patches(&part, x); err != nil {
			return err
		}
		p.M, p.C = part.Batch*part.outPixels(), y[part.out:]
		if len(e.Residual) != 0 {
			p.Residual = e.Residual[part.out:]
		}
		if err := gemm.Multiply(j.team, &p); err != nil {
			return err
		}
	}
	return nil
}

// FilterGrad sets dFilter to the gradient of Forward with respect to its filter.
func FilterGrad[T gemm.Number](team *par.Team, s *Shape, dFilter, x, dy []T) error {
	if len(dFilter) == 0 || len(x) == 0 || len(dy) == 0 {
		clear(dFilter)
		return nil
	}
	if suitsWinograd[T](s) {
		return winogradFilterGrad(team, s, asFloats(dFilter), asFloats(x), asFloats(dy))
	}
	j := newDenseJob[T](team)
	defer j.release()
	n := s.OutChannels / s.Groups
	j.groups[0] = gemm.Axis{Size: s.Groups, A: s.InChannels / s.Groups, B: n, C: n}
	p := gemm.Product[T]{M: s.depth(), N: n, C: dFilter, CStride: s.OutChannels, Batch: j.groups[:]}
	for part := range s.slabs() {
		var err error
		if p.A.Data, p.Patches.Cols, p.Patches.Rows, err = j.patches(&part, x); err != nil {
			return err
		}
		p.K, p.B = part.Batch*part.outPixels(), gemm.Matrix[T]{Data: dy[part.out:], Stride: s.OutChannels}
		if err := gemm.Multiply(team, &p); err != nil {
			return err
		}
		p.Residual = dFilter
	}
	return nil
}
