package image

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/random"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/philox"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A boxSampler draws random crops until one covers enough of some object, and otherwise takes the whole image.
type boxSampler struct {
	aspects, areas []float32
	attempts       int
	coverage       float32
	wholeImage     bool
	stream         *philox.Stream
	narrow         cast
}

func newSampleBox(n *kernel.Node) (kernel.Func, error) {
	s := &boxSampler{
		aspects: n.Floats("aspect_ratio_range"), areas: n.Floats("area_range"), attempts: n.Int("max_attempts"),
		coverage: n.Float("min_object_covered"), wholeImage: n.Bool("use_image_if_no_bounding_boxes"),
		stream: random.StreamOf(n),
	}
	if len(s.aspects) != 2 || len(s.areas) != 2 || s.attempts <= 0 ||
		!(min(slices.Min(s.aspects), slices.Min(s.areas)) > 0) || slices.Max(s.areas) > 1 {
		return nil, args.Invalid("aspect_ratio_range must be two positive numbers, area_range two in (0, 1] and "+
			"max_attempts positive, but they are %v, %v and %d", s.aspects, s.areas, s.attempts)
	}
	var err error
	s.narrow, err = newCast(tensor.Int64, n.Outputs[0])
	return s.sample, err
}

func (s *boxSampler) sample(c *kernel.Call) error {
	size, objects, err := s.objects(c)
	if err != nil {
		return err
	}
	coverage, words := s.coverage, s.stream.ReserveWords(4*s.attempts)
	if c.NumIn() > 2 {
		if coverage, err = args.Scalar[float32](c.In(2), "min_object_covered"); err != nil {
			return err
		}
	}
	if !(coverage >= 0) {
		return args.Invalid("min_object_covered must not be negative, but is %v", coverage)
	}
	if c.NumIn() > 3 {
		gen, err := random.Seeded(c.In(3))
		if err != nil {
			return err
		}
		words = gen.Words()
	}
	box := image.Rectangle{Max: size}
	for i := 0; i < s.attempts && c.Err() == nil; i++ {
		crop := s.draw(words, size)
		covers := func(o image.Rectangle) bool { return area(o) >= 1 && area(o.Intersect(crop))/area(o) >= coverage }
		if !crop.Empty() && slices.ContainsFunc(objects, covers) {
			box = crop
			break
		}
	}
	h, w := float32(size.Y), float32(size.X)
	corners, err := kernel.Out[float32](c, 2, 1, 1, 4)
	copy(corners, []float32{float32(box.Min.Y) / h, float32(box.Min.X) / w, float32(box.Max.Y) / h, float32(box.Max.X) / w})
	return cmp.Or(c.Err(), err, s.narrow.into(c, 0, tensor.Vector(int64(box.Min.Y), int64(box.Min.X), 0)),
		s.narrow.into(c, 1, tensor.Vector(int64(box.Dy()), int64(box.Dx()), -1)))
}

func area(r image.Rectangle) float32 { return float32(r.Dx() * r.Dy()) }

// objects returns the size of the image, and the bounding boxes in pixels.
func (s *boxSampler) objects(c *kernel.Call) (size image.Point, objects []image.Rectangle, err error) {
	err = cmp.Or(args.Dims(c.In(0), "image_size", 3), args.Dims(c.In(1), "bounding_boxes", -1, -1, 4),
		budget.Admit(c.In(1).Len(), 16))
	if err != nil {
		return size, nil, err
	}
	sizes := args.AppendInts(nil, c.In(0))
	if size = image.Pt(sizes[1], sizes[0]); min(size.X, size.Y) < 0 || max(size.X, size.Y) >= math.MaxInt32 {
		return size, nil, args.Invalid("the height and width must be in [0, 2³¹), but are %d and %d", size.Y, size.X)
	}
	pixel := func(y, x float32) image.Point { return image.Pt(int(x*float32(size.X)), int(y*float32(size.Y))) }
	for box := range slices.Chunk(kernel.In[float32](c, 1), 4) {
		if !(slices.Min(box) >= 0 && slices.Max(box) <= 1) {
			return size, nil, args.Invalid("the coordinates of a bounding box must be in [0, 1], but are %v", box)
		}
		objects = append(objects, image.Rectangle{Min: pixel(box[0], box[1]), Max: pixel(box[2], box[3])})
	}
	if objects != nil {
		return size, objects, nil
	}
	if !s.wholeImage {
		return size, nil, args.Invalid("there are no bounding boxes; give one, or set use_image_if_no_bounding_boxes")
	}
	return size, []image.Rectangle{{Max: size}}, nil
}

// draw picks an aspect ratio, then a height at which the area is in range, then a place. The result is empty if whole
// pixels allow no such crop.
func (s *boxSampler) draw(words *philox.Words, size image.Point) image.Rectangle {
	aspect := mulAdd(words.Float32(), s.aspects[1]-s.aspects[0], s.aspects[0])
	least, most := s.areas[0]*float32(size.X)*float32(size.Y), s.areas[1]*float32(size.X)*float32(size.Y)
	if most == 0 || least > most {
		return image.Rectangle{}
	}
	nearest := func(x float32) int { return int(min(math.RoundToEven(float64(x)), math.MaxInt32)) }
	heightOf := func(area float32) int { return nearest(float32(math.Sqrt(float64(area / aspect)))) }
	ofHeight := func(h int) image.Rectangle { return image.Rectangle{Max: image.Pt(nearest(float32(h)*aspect), h)} }
	below := func(n int) int {
		if n <= 0 {
			return 0
		}
		return int(words.Below(uint32(n)))
	}

	tallest := heightOf(most)
	if ofHeight(tallest).Dx() > size.X {
		if tallest = int((float64(size.X) + 0.5 - 1e-7) / float64(aspect)); ofHeight(tallest).Dx() > size.X {
			tallest--
		}
	}
	tallest = min(tallest, size.Y)
	crop := ofHeight(tallest)
	if shortest := heightOf(least); shortest < tallest {
		crop = ofHeight(shortest + below(tallest-shortest+1))
	}
	if area(crop) < least {
		crop = ofHeight(crop.Dy() + 1)
	}
	if area(crop) > most {
		crop = ofHeight(crop.Dy() - 1)
	}
	if crop.Empty() || area(crop) < least || area(crop) > most || !crop.In(image.Rectangle{Max: size}) {
		return image.Rectangle{}
	}
	y := below(size.Y - crop.Dy())
	return crop.Add(image.Pt(below(size.X-crop.Dx()), y))
}

// newRandomCrop cuts a window of the given height and width from a random place in one image.
func newRandomCrop(n *kernel.Node) (kernel.Func, error) {
	stream := random.StreamOf(n)
	return func(c *kernel.Call) error {
		in := c.In(0)
		if err := cmp.Or(args.Rank(in, "image", 3), args.Dims(c.In(1), "size", 2)); err != nil {
			return err
		}
		size := args.AppendInts(nil, c.In(1))
		if size[0] > in.Dim(0) || size[1] > in.Dim(1) {
			return status.Errorf(status.FailedPrecondition, "cannot cut %v from an image of shape %v", size, in.Shape())
		}
		out, err := c.Out(0, size[0], size[1], in.Dim(2))
		if err != nil || out.Len() == 0 {
			return err
		}
		from, words, start := shapes.Strides(nil, in.Dims()), stream.ReserveWords(2), 0
		for _, axis := range []int{1, 0} {
			if spare := in.Dim(axis) - size[axis]; spare > 0 {
				start += int(words.Uint32()) % (spare + 1) * from[axis]
			}
		}
		move.Strided(out, 0, shapes.Strides(nil, out.Dims()), in, start, from, out.Dims())
		return nil
	}, nil
}
