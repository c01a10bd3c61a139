package nn

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
)

// ctcBatch describes the logits of connectionist temporal classification, of shape [time, batch, classes].
type ctcBatch struct {
	batch, classes int
	lengths        []int32
}

func readCTCBatch(c *kernel.Call, lengths int) (ctcBatch, error) {
	logits := c.In(0)
	if err := args.Rank(logits, "inputs", 3); err != nil {
		return ctcBatch{}, err
	}
	b := ctcBatch{batch: logits.Dim(1), classes: logits.Dim(2), lengths: kernel.In[int32](c, lengths)}
	if logits.Len() == 0 {
		return b, args.Invalid("inputs must have steps, examples and classes, but has shape %v", logits.Shape())
	}
	// The loss and the decoders give different codes for the same faults.
	code := status.FailedPrecondition
	if c.NumIn() > 2 || c.In(lengths).Rank() != 1 {
		code = status.InvalidArgument
	}
	if c.In(lengths).Rank() != 1 || len(b.lengths) != b.batch {
		return b, status.Errorf(code, "sequence_length must have shape [%d], but has %v", b.batch, c.In(lengths).Shape())
	}
	for i, length := range b.lengths {
		if length < 0 || int(length) > logits.Dim(0) {
			return b, status.Errorf(code, "sequence_length[%d] is %d, which is not in [0, %d]", i, length, logits.Dim(0))
		}
	}
	return b, nil
}

// frame returns the offset of an example's logits at step t.
func (b *ctcBatch) frame(t, example int) int { return (t*b.batch + example) * b.classes }

func logAdd(a, b float64) float64 {
	if a < b {
		a, b = b, a
	}
	if math.IsInf(b, -1) {
		return a
	}
	return a + math.Log1p(math.Exp(b-a))
}

// ctcLoss holds the attributes of the loss. The last class is the blank.
type ctcLoss struct{ collapse, mergeRepeated, ignoreLonger bool }

// paths returns each example's labels with blanks around and between them, or nil for an example to skip. The second
// result is the size of the largest lattice of steps by path positions.
func (l ctcLoss) paths(c *kernel.Call, b ctcBatch) ([][]int32, int, error) {
	values, indices := kernel.In[int32](c, 2), kernel.In[int64](c, 1)
	err := cmp.Or(args.Rank(c.In(2), "labels_values", 1), args.Dims(c.In(1), "labels_indices", len(values), 2))
	if err != nil {
		return nil, 0, err
	}
	for i := 0; i < len(indices); i += 2 {
		inside := indices[i] >= 0 && indices[i] < int64(b.batch) && indices[i+1] >= 0
		if !inside || i > 0 && slices.Compare(indices[i-2:i], indices[i:i+2]) >= 0 {
			return nil, 0, args.Invalid("labels_indices[%d] is %v, which is out of order or outside the batch of %d",
				i/2, indices[i:i+2], b.batch)
		}
	}
	paths, largest, next := make([][]int32, b.batch), 0, 0
	for example := range paths {
		first := next
		for next < len(values) && indices[2*next] == int64(example) {
			next++
		}
		path, err := l.path(values[first:next], int32(b.classes-1), example)
		if err != nil {
			return nil, 0, err
		}
		switch steps := int(b.lengths[example]); {
		case steps == 0 || next-first > steps && l.ignoreLonger:
		case next-first > steps:
			return nil, 0, args.Invalid("example %d has %d labels but only %d steps; set "+
				"ignore_longer_outputs_than_inputs to skip it", example, next-first, steps)
		default:
			paths[example], largest = path, max(largest, (steps+1)*len(path))
		}
	}
	return paths, largest, nil
}

func (l ctcLoss) path(labels []int32, blank int32, example int) ([]int32, error) {
	if len(labels) == 0 {
		return nil, args.Invalid("example %d has no labels", example)
	}
	path, ended := append(make([]int32, 0, 2*len(labels)+1), blank), false
	for i, label := range labels {
		switch {
		case l.collapse && i > 0 && label == labels[i-1]:
		case label >= blank:
			ended = true
		case label < 0 || ended:
			return nil, args.Invalid("label %d of example %d is %d, but labels must be in [0, %d), and one above that "+
				"ends the example", i, example, label, blank)
		default:
			path = append(path, label, blank)
		}
	}
	return path, nil
}

// newCTCLoss computes −log of the probability of all alignments of each example's labels, and its gradient, by the
// forward-backward algorithm (Graves et al., 2006).
func newCTCLoss[T num.Float](n *kernel.Node) (kernel.Func, error) {
	l := ctcLoss{
		collapse: n.Bool("preprocess_collapse_repeated"), mergeRepeated: n.Bool("ctc_merge_repeated"),
		ignoreLonger: n.Bool("ignore_longer_outputs_than_inputs"),
	}
	return func(c *kernel.Call) error {
		b, err := readCTCBatch(c, 3)
		if err != nil {
			return err
		}
		paths, size, err := l.paths(c, b)
		if err != nil {
			return err
		}
		loss, lossErr := kernel.Zeros[T](c, 0, b.batch)
		grad, gradErr := kernel.Zeros[T](c, 1, c.In(0).Dims()...)
		lattices, err := kernel.Scratch[float64](c, c.Workers(), size+b.classes)
		if err := cmp.Or(lossErr, gradErr, err); err != nil {
			return err
		}
		err = c.Parallel(b.batch, 100*size+len(grad)/b.batch, func(worker, lo, hi int) {
			for example := lo; example < hi; example++ {
				if paths[example] == nil {
					continue
				}
				lattice := ctcLattice[T]{
					ctcBatch: b, call: c, example: example, path: paths[example], merge: l.mergeRepeated, grad: grad,
				}
				loss[example] = T(-lattice.solve(lattices[worker*(size+b.classes):]))
			}
		})
		return cmp.Or(err, c.Err())
	}, nil
}

// A ctcLattice holds one example's alignments: at each step, an alignment is at one position of the path.
type ctcLattice[T num.Float] struct {
	ctcBatch
	call    *kernel.Call
	example int
	path    []int32
	merge   bool
	grad    []T // holds log probabilities until a step's gradient replaces them
}

func (l *ctcLattice[T]) row(t int) []T { return l.grad[l.frame(t, l.example):][:l.classes] }

// mayStay and maySkipTo give the moves other than to the next position. Blanks are at the even positions.
func (l *ctcLattice[T]) mayStay(u int) bool { return l.merge || u%2 == 0 }

func (l *ctcLattice[T]) maySkipTo(u int) bool {
	return u%2 == 1 && u >= 2 && u < len(l.path) && (!l.merge || l.path[u] != l.path[u-2])
}

// solve fills in the example's gradient and returns its log probability.
func (l *ctcLattice[T]) solve(room []float64) float64 {
	steps, n, logits := int(l.lengths[l.example]), len(l.path), kernel.In[T](l.call, 0)
	for t := range steps {
		logProbabilities(l.row(t), logits[l.frame(t, l.example):], l.classes)
	}
	alpha, beta, visits := room[:steps*n], room[steps*n:][:n], room[(steps+1)*n:][:l.classes]
	l.forward(alpha)
	total := math.Inf(-1)
	for u := range beta {
		if beta[u] = math.Inf(-1); u >= n-2 {
			beta[u], total = 0, logAdd(total, alpha[(steps-1)*n+u])
		}
	}
	for t := steps - 1; t >= 0 && l.call.Err() == nil; t-- {
		row := l.row(t)
		clear(visits)
		for u, label := range l.path {
			if !math.IsInf(total, -1) {
				visits[label] += math.Exp(alpha[t*n+u] + beta[u] - total)
			}
			beta[u] += float64(row[label])
		}
		l.retreat(beta)
		exponentiate(row)
		for class, share := range visits {
			row[class] -= T(share)
		}
	}
	return total
}

// forward sets alpha[t, u] to the log probability of the alignments that are at position u after step t.
func (l *ctcLattice[T]) forward(alpha []float64) {
	n := len(l.path)
	for t := 0; t*n < len(alpha) && l.call.Err() == nil; t++ {
		row := l.row(t)
		for u, label := range l.path {
			sum, before := math.Inf(-1), (t-1)*n+u
			switch {
			case t == 0 && u < 2:
				sum = 0
			case t > 0:
				if l.mayStay(u) {
					sum = alpha[before]
				}
				if u > 0 {
					sum = logAdd(sum, alpha[before-1])
				}
				if l.maySkipTo(u) {
					sum = logAdd(sum, alpha[before-2])
				}
			}
			alpha[t*n+u] = sum + float64(row[label])
		}
	}
}

// retreat turns the log probabilities of finishing from each position into those from one move earlier.
func (l *ctcLattice[T]) retreat(beta []float64) {
	for u := range beta {
		if !l.mayStay(u) {
			beta[u] = math.Inf(-1)
		}
		if u+1 < len(beta) {
			beta[u] = logAdd(beta[u], beta[u+1])
		}
		if l.maySkipTo(u + 2) {
			beta[u] = logAdd(beta[u], beta[u+2])
		}
	}
}
