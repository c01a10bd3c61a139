package conv

import (
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/gemm"
)

// minMergedChannels keeps small convolutions, for which speed is no reason, exact about infinities and NaNs.
const minMergedChannels = 32

// isDepthwise reports whether s is a depthwise convolution written as groups of one channel.
func isDepthwise[T gemm.Number](s *Shape) bool {
	return s.Groups > 1 && s.Groups == s.InChannels && s.OutChannels < 8*s.Groups && s.Axes[0] == Flat() && isFloat32[T]()
}

func (j *denseJob[T]) depthwise(s *Shape, y, x []T, f Filter[T], e gemm.Epilogue[T]) error {
	d := Depthwise{Window{s.Batch, s.InChannels, s.Axes[1], s.Axes[2]}, s.OutChannels / s.Groups}
	scratch, err := reserve[float32](&j.staged, d.Scratch())
	if err != nil {
		return err
	}
	return d.Forward(j.team, asFloats(y), asFloats(x), asFloats(f.Data), scratch,
		DepthwiseEpilogue{Scale: asFloats(f.Scale), Bias: asFloats(e.Bias), Activation: e.Activation})
}

// mergedGroups returns how many neighbouring groups it takes to fill a vector with outputs.
func mergedGroups[T gemm.Number](s *Shape) int {
	_, lanes := gemm.Panels(1)
	merged := 1
	for isFloat32[T]() && s.InChannels >= minMergedChannels &&
		s.Groups%(2*merged) == 0 && 2*merged*(s.OutChannels/s.Groups) <= lanes {
		merged *= 2
	}
	return merged
}

// blockDiagonal returns the filter of s with each run of merged groups made into one, and zeros between its members.
func blockDiagonal[T gemm.Number](s *Shape, filter []T, merged int) ([]T, error) {
	if err := budget.Admit(len(filter), 4*merged); err != nil {
		return nil, err
	}
	in, out, n := s.InChannels/s.Groups, s.OutChannels/s.Groups, s.OutChannels
	wide := make([]T, len(filter)*merged)
	for row := range s.depth() {
		for group := range s.Groups {
			to := (row/in*merged+group%merged)*in + row%in
			copy(wide[to*n+group*out:][:out], filter[row*n+group*out:])
		}
	}
	return wide, nil
}
