package array

import (
	"cmp"
	"unsafe"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A sentence is the values of a sparse tensor that share all coordinates but the last.
type sentence struct {
	at   int // the row-major number of those coordinates
	keys []int
}

// newEditDistance outputs the Levenshtein distance between each sequence of a sparse hypothesis and its truth,
// divided by the length of the truth if normalize is set.
func newEditDistance(n *kernel.Node) (kernel.Func, error) {
	normalize := n.Bool("normalize")
	return func(c *kernel.Call) error {
		dims, err := editDistanceDims(c)
		if err != nil {
			return err
		}
		out, errOut := kernel.Zeros[float32](c, 0, dims...)
		keys, errKeys := keysOf(c, c.In(1), c.In(4))
		if err := cmp.Or(errOut, errKeys); err != nil {
			return err
		}
		guesses, errGuesses := sentences(c, c.In(0), keys[:c.In(1).Len()], dims)
		truths, errTruths := sentences(c, c.In(3), keys[c.In(1).Len():], dims)
		row, errRow := kernel.Scratch[int](c, c.In(4).Len()+1)
		if err := cmp.Or(errGuesses, errTruths, errRow); err != nil {
			return err
		}
		for len(guesses)+len(truths) > 0 {
			var guess, truth sentence
			hasGuess := len(truths) == 0 || len(guesses) > 0 && guesses[0].at <= truths[0].at
			if !hasGuess || len(truths) > 0 && truths[0].at == guesses[0].at {
				truth, truths = truths[0], truths[1:]
			}
			if hasGuess {
				guess, guesses = guesses[0], guesses[1:]
			}
			distance, err := levenshtein(c, guess.keys, truth.keys, row)
			if err != nil {
				return err
			}
			at := max(guess.at, truth.at)
			if out[at] = float32(distance); normalize {
				out[at] /= float32(len(truth.keys))
			}
		}
		return nil
	}, nil
}

// editDistanceDims checks the two sparse tensors, and returns sizes that cover all but the last axis of both.
func editDistanceDims(c *kernel.Call) ([]int, error) {
	rank := c.In(2).Len()
	if rank < 2 || rank > tensor.MaxRank {
		return nil, args.Invalid("the sparse tensors must have rank 2 or more, but the hypothesis has rank %d", rank)
	}
	dims := make([]int, rank)
	for i, name := range []string{"hypothesis", "truth"} {
		indices, values, shape := c.In(3*i), c.In(3*i+1), c.In(3*i+2)
		if err := cmp.Or(args.Rank(values, name+"_values", 1), args.Dims(shape, name+"_shape", rank),
			args.Dims(indices, name+"_indices", values.Len(), rank)); err != nil {
			return nil, err
		}
		sizes := args.AppendInts(nil, shape)
		if _, err := tensor.Count(sizes); err != nil {
			return nil, status.Wrapf(err, "%s_shape", name)
		}
		for axis, size := range sizes {
			dims[axis] = max(dims[axis], size)
		}
	}
	return dims[:rank-1], nil
}

// sentences groups the keys of a sparse tensor's values.
func sentences(c *kernel.Call, indices *tensor.Dense, keys, dims []int) ([]sentence, error) {
	coordinates, err := args.Indices(c, indices)
	if err := cmp.Or(err, budget.Admit(len(keys), int(unsafe.Sizeof(sentence{})))); err != nil {
		return nil, err
	}
	var all []sentence
	for i := range keys {
		point := coordinates[i*(len(dims)+1):][:len(dims)]
		switch at, last := rowMajor(point, dims), len(all)-1; {
		case at < 0: // The code is TensorFlow's.
			return nil, status.Errorf(status.Internal, "index %d starts with %v, which is outside %v", i, point, dims)
		case last >= 0 && all[last].at == at:
			all[last].keys = all[last].keys[:len(all[last].keys)+1]
		default:
			all = append(all, sentence{at, keys[i : i+1]})
		}
	}
	return all, nil
}

// levenshtein returns the fewest insertions, deletions and substitutions that turn a into b. Row is longer than b.
func levenshtein(c *kernel.Call, a, b, row []int) (int, error) {
	row = row[:len(b)+1]
	for j := range row {
		row[j] = j
	}
	for i, x := range a {
		if i%64 == 0 && c.Err() != nil {
			return 0, c.Err()
		}
		diagonal := row[0]
		row[0]++
		for j, y := range b {
			if x != y {
				diagonal = 1 + min(diagonal, row[j], row[j+1])
			}
			diagonal, row[j+1] = row[j+1], diagonal
		}
	}
	return row[len(b)], nil
}
