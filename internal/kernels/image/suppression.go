package image

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A candidate is a box whose score has been lowered by the first seen selected boxes.
type candidate struct {
	score       float32
	index, seen int32
}

func (a candidate) before(b candidate) bool {
	return a.score > b.score || a.score == b.score && a.index < b.index
}

// A queue is a binary heap with the best candidate first. Most are never taken, so it beats sorting.
type queue []candidate

func (q queue) sink(i int) {
	for child := 2*i + 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1].before(q[child]) {
			child++
		}
		if !q[child].before(q[i]) {
			return
		}
		q[i], q[child] = q[child], q[i]
	}
}

// A suppression greedily selects boxes by score, passing over those that overlap a selected one.
type suppression struct {
	limit                int
	maxOverlap, minScore float32
	// With a positive sigma, overlap only lowers scores.
	sigma float32
	// Box i starts at boxes[i·stride], or row i of the overlaps does if given is set.
	boxes  []float32
	stride int
	given  bool

	queue    queue
	selected []candidate
}

func (s *suppression) overlap(i, j int) float32 {
	if s.given {
		return s.boxes[i*s.stride+j]
	}
	a, b := s.boxes[i*s.stride:][:4], s.boxes[j*s.stride:][:4]
	height, heightA, heightB := intersect(a[0], a[2], b[0], b[2])
	width, widthA, widthB := intersect(a[1], a[3], b[1], b[3])
	shared := float32(height * width)
	if !(shared > 0) {
		return 0
	}
	return shared / (float32(heightA*widthA) + float32(heightB*widthB) - shared)
}

// intersect takes two intervals with their ends in any order, and returns the lengths of the common part and of each.
func intersect(a0, a1, b0, b1 float32) (shared, a, b float32) {
	loA, hiA, loB, hiB := min(a0, a1), max(a0, a1), min(b0, b1), max(b0, b1)
	return max(min(hiA, hiB)-max(loA, loB), 0), hiA - loA, hiB - loB
}

// run selects among count boxes, whose scores lie stride apart.
func (s *suppression) run(c *kernel.Call, scores []float32, count, stride int) {
	q, team := slices.Grow(s.queue[:0], count), table.Team(c)
	for i := range team.Each(count, 1) {
		if score := scores[i*stride]; score > s.minScore {
			q = append(q, candidate{score: score, index: int32(i)})
		}
	}
	for i := range team.Each(len(q)/2, 1) {
		q.sink(len(q)/2 - 1 - i)
	}
	s.queue, s.selected = q, s.selected[:0]
	for ; len(q) > 0 && len(s.selected) < s.limit && c.Err() == nil; q.sink(0) {
		best := &q[0]
		score, alive := s.rescore(*best)
		if alive && score != best.score {
			best.score, best.seen = score, int32(len(s.selected))
			continue
		}
		if alive {
			s.selected = append(s.selected, *best)
		}
		q[0], q = q[len(q)-1], q[:len(q)-1]
	}
}

// rescore holds a candidate against the boxes that it has not seen, latest first as those are likeliest to overlap.
func (s *suppression) rescore(b candidate) (score float32, alive bool) {
	for _, chosen := range slices.Backward(s.selected[b.seen:]) {
		overlap := s.overlap(int(b.index), int(chosen.index))
		if s.sigma > 0 && overlap > 0 {
			b.score *= float32(math.Exp(float64(-0.5 / s.sigma * overlap * overlap)))
		}
		if s.sigma == 0 && overlap > s.maxOverlap || !(b.score > s.minScore) {
			return 0, false
		}
	}
	return b.score, true
}

// configure reads the limit from input 2, and as many thresholds as there are from input first on.
func (s *suppression) configure(c *kernel.Call, first int) (err error) {
	if s.limit, err = args.Int(c.In(2), "max_output_size"); err != nil {
		return err
	}
	names := [...]string{"iou_threshold", "score_threshold", "soft_nms_sigma"}
	for i, value := range []*float32{&s.maxOverlap, &s.minScore, &s.sigma}[:c.NumIn()-first] {
		if *value, err = args.Scalar[float32](c.In(first+i), names[i]); err != nil {
			return err
		}
	}
	if s.limit < 0 || !(s.sigma >= 0) || !s.given && !(s.maxOverlap >= 0 && s.maxOverlap <= 1) {
		return args.Invalid("max_output_size and soft_nms_sigma must not be negative, and iou_threshold must be in [0, 1], "+
			"but they are %d, %v and %v", s.limit, s.sigma, s.maxOverlap)
	}
	if c.In(1).Len() > math.MaxInt32 {
		return args.Invalid("scores of shape %v are too many for int32 indices", c.In(1).Shape())
	}
	return budget.Admit(c.In(1).Len(), 64)
}

// newNonMaxSuppression serves every version: later ones add inputs, and outputs for the scores and their count.
func newNonMaxSuppression(n *kernel.Node) (kernel.Func, error) {
	if slices.ContainsFunc(n.Inputs, table.IsHalf) {
		return table.Widen(newNonMaxSuppression)(n)
	}
	given := n.Op == "NonMaxSuppressionWithOverlaps"
	padded, threshold := n.Bool("pad_to_max_output_size"), n.Float("iou_threshold")
	return func(c *kernel.Call) error {
		s, boxes, count := kernel.Local[suppression](c), c.In(0), c.In(1).Len()
		s.given, s.maxOverlap, s.minScore, s.stride = given, threshold, -math.MaxFloat32, 4
		if given {
			s.stride = count
		}
		if boxes.Rank() != 2 || c.In(1).Rank() != 1 || boxes.Dim(0) != count || boxes.Dim(1) != s.stride {
			return args.Invalid("scores must be a vector and input 0 have shape [%d,%d], but they have shapes %v and %v",
				count, s.stride, c.In(1).Shape(), boxes.Shape())
		}
		if err := s.configure(c, 3); err != nil {
			return err
		}
		s.boxes = tensor.MustData[float32](boxes)
		s.run(c, kernel.In[float32](c, 1), count, 1)
		s.boxes = nil
		return cmp.Or(c.Err(), s.output(c, padded))
	}, nil
}

func (s *suppression) output(c *kernel.Call, padded bool) error {
	size := len(s.selected)
	if padded {
		size = s.limit
	}
	indices, err := kernel.Zeros[int32](c, 0, size)
	if err != nil {
		return err
	}
	for i, b := range s.selected {
		indices[i] = b.index
	}
	if c.NumOut() == 3 {
		scores, err := kernel.Zeros[float32](c, 1, size)
		if err != nil {
			return err
		}
		for i, b := range s.selected {
			scores[i] = b.score
		}
	}
	if c.NumOut() == 1 {
		return nil
	}
	return kernel.SetScalar(c, c.NumOut()-1, int32(len(s.selected)))
}

// A detection is a selected box of one class.
type detection struct {
	box   []float32
	score float32
	class int
}

// newCombinedSuppression suppresses within each class of each image, and keeps each image's best over all classes.
func newCombinedSuppression(n *kernel.Node) (kernel.Func, error) {
	perClass, clip := n.Bool("pad_per_class"), n.Bool("clip_boxes")
	return func(c *kernel.Call) error {
		boxes, scores := c.In(0), c.In(1)
		if boxes.Rank() != 4 || scores.Rank() != 3 || !slices.Equal(boxes.Dims()[:2], scores.Dims()[:2]) ||
			boxes.Dim(2) != 1 && boxes.Dim(2) != scores.Dim(2) || boxes.Dim(3) != 4 {
			return args.Invalid("boxes and scores must be [batch,n,1 or classes,4] and [batch,n,classes], not %v and %v",
				boxes.Shape(), scores.Shape())
		}
		var s suppression
		size, err := args.Int(c.In(3), "max_total_size")
		if err := cmp.Or(err, s.configure(c, 4)); err != nil {
			return err
		}
		if size <= 0 || s.limit == 0 {
			return args.Invalid("max_output_size_per_class and max_total_size must be positive, but are %d and %d",
				s.limit, size)
		}
		if perClass {
			size = min(size, s.limit*min(scores.Dim(2), size))
		}
		found, err := detect(c, s)
		if err != nil {
			return err
		}
		return outputDetections(c, found, size, clip)
	}, nil
}

// detect returns the detections of each image, best first. It returns none if there are no scores.
func detect(c *kernel.Call, settings suppression) ([][]detection, error) {
	scores, shapes := kernel.In[float32](c, 1), c.In(0).Dim(2)
	if len(scores) == 0 {
		return nil, nil
	}
	images, count, classes := c.In(1).Dim(0), c.In(1).Dim(1), c.In(1).Dim(2)
	byClass := make([][]detection, images*classes)
	err := c.Parallel(len(byClass), 20*count, func(_, lo, hi int) {
		s := settings
		for i := lo; i < hi; i++ {
			image, class := i/classes, i%classes
			s.boxes, s.stride = kernel.In[float32](c, 0)[(image*count*shapes+class%shapes)*4:], 4*shapes
			s.run(c, scores[image*count*classes+class:], count, classes)
			for _, b := range s.selected {
				byClass[i] = append(byClass[i], detection{s.boxes[int(b.index)*s.stride:][:4], b.score, class})
			}
		}
	})
	found := make([][]detection, images)
	for i := range found {
		found[i] = slices.Concat(byClass[i*classes:][:classes]...)
		slices.SortStableFunc(found[i], func(a, b detection) int { return cmp.Compare(b.score, a.score) })
	}
	return found, cmp.Or(err, c.Err())
}

func outputDetections(c *kernel.Call, found [][]detection, size int, clip bool) error {
	images := c.In(0).Dim(0)
	boxes, boxErr := kernel.Zeros[float32](c, 0, images, size, 4)
	scores, scoreErr := kernel.Zeros[float32](c, 1, images, size)
	classes, classErr := kernel.Zeros[float32](c, 2, images, size)
	counts, countErr := kernel.Zeros[int32](c, 3, images)
	if err := cmp.Or(boxErr, scoreErr, classErr, countErr); err != nil {
		return err
	}
	for image, detections := range found {
		counts[image] = int32(min(len(detections), size))
		for i, d := range detections[:counts[image]] {
			at := image*size + i
			scores[at], classes[at] = d.score, float32(d.class)
			for k, x := range d.box {
				if boxes[4*at+k] = x; clip {
					boxes[4*at+k] = min(max(x, 0), 1)
				}
			}
		}
	}
	return nil
}
