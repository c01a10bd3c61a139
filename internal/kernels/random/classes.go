package random

import (
	"bufio"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/philox"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
)

type uniformClasses int

func newUniformClasses(_ *kernel.Call, n *kernel.Node) (classes, error) {
	return uniformClasses(n.Int("range_max")), nil
}

func (u uniformClasses) draw(w *philox.Words) int64 { return int64(w.Below64(uint64(u))) }
func (u uniformClasses) probability(int64) float64  { return 1 / float64(u) }
func (u uniformClasses) support() int               { return int(u) }

// logUniformClasses is Zipf's law, for classes in order of falling frequency.
type logUniformClasses struct {
	size    int
	logSize float64
}

func newLogUniformClasses(_ *kernel.Call, n *kernel.Node) (classes, error) {
	return logUniformClasses{n.Int("range_max"), math.Log1p(float64(n.Int("range_max")))}, nil
}

func (l logUniformClasses) draw(w *philox.Words) int64 {
	return int64((uint64(math.Exp(w.Float64()*l.logSize)) - 1) % uint64(l.size))
}

func (l logUniformClasses) probability(class int64) float64 {
	return math.Log1p(1/float64(class+1)) / l.logSize
}

func (l logUniformClasses) support() int { return l.size }

// learnedClasses weighs each class by one more than the times it has been a true class. The weights are in a Fenwick
// tree: sums[i] covers the i&-i classes before class i.
type learnedClasses struct {
	sums  []uint32
	total uint32
}

func newLearnedClasses(_ *kernel.Call, n *kernel.Node) (classes, error) {
	size := n.Int("range_max")
	if size >= math.MaxInt32 {
		return nil, args.Invalid("range_max must be less than %d, not %d", math.MaxInt32, size)
	}
	if err := budget.Admit(size+1, 4); err != nil {
		return nil, err
	}
	l := &learnedClasses{sums: make([]uint32, size+1), total: uint32(size)}
	for i := range l.sums {
		l.sums[i] = uint32(i & -i)
	}
	return l, nil
}

func (l *learnedClasses) draw(w *philox.Words) int64 {
	class, rest := 0, w.Below(l.total)
	for step := 1 << bits.Len(uint(len(l.sums))); step > 0; step /= 2 {
		if next := class + step; next < len(l.sums) && l.sums[next] <= rest {
			class, rest = next, rest-l.sums[next]
		}
	}
	return int64(class)
}

func (l *learnedClasses) before(class int64) (sum uint32) {
	for ; class > 0; class &= class - 1 {
		sum += l.sums[class]
	}
	return sum
}

func (l *learnedClasses) probability(class int64) float64 {
	return float64(l.before(class+1)-l.before(class)) / float64(l.total)
}

func (l *learnedClasses) support() int { return len(l.sums) - 1 }

func (l *learnedClasses) observe(class int64) {
	if l.total == math.MaxInt32 {
		return
	}
	l.total++
	for i := int(class) + 1; i < len(l.sums); i += i & -i {
		l.sums[i]++
	}
}

// fixedClasses draws from given weights by Walker's alias method: a uniform class i stays with chance keep[i], and
// otherwise becomes alias[i].
type fixedClasses struct {
	weights, keep []float64
	alias         []int
	total         float64
	positive      int
}

func newFixedClasses(c *kernel.Call, n *kernel.Node) (classes, error) {
	counts, err := unigramCounts(c, n)
	if err != nil {
		return nil, err
	}
	reserved, shards, shard := max(n.Int("num_reserved_ids"), 0), n.Int("num_shards"), n.Int("shard")
	if err := budget.Admit(reserved/shards+len(counts), 48); err != nil {
		return nil, err
	}
	f := new(fixedClasses)
	for id := shard; shard < shards && id >= 0 && id < reserved+len(counts); id += shards {
		weight := 0.0
		if id >= reserved {
			weight = float64(float32(math.Pow(float64(counts[id-reserved]), float64(n.Float("distortion")))))
		}
		if !(weight >= 0 && weight <= math.MaxFloat32) {
			return nil, args.Invalid("class %d has the weight %v", id, weight)
		}
		if f.weights, f.total = append(f.weights, weight), f.total+weight; weight > 0 {
			f.positive++
		}
	}
	if len(f.weights) != n.Int("range_max") || f.total == 0 {
		return nil, args.Invalid("range_max is %d, but this shard has %d weights, which add up to %v",
			n.Int("range_max"), len(f.weights), f.total)
	}
	f.pairUp()
	return f, nil
}

// unigramCounts returns the attribute unigrams, or the last field of each line of vocab_file.
func unigramCounts(c *kernel.Call, n *kernel.Node) ([]float32, error) {
	counts, name := n.Floats("unigrams"), n.String("vocab_file")
	if (name == "") == (len(counts) == 0) {
		return nil, args.Invalid("give either vocab_file or unigrams")
	}
	if name == "" {
		return counts, nil
	}
	system, err := c.Files()
	if err != nil {
		return nil, err
	}
	file, err := system.Open(name)
	if err != nil {
		return nil, status.Convert(err)
	}
	defer file.Close()
	counts = nil
	lines := bufio.NewScanner(file)
	for lines.Scan() && c.Err() == nil {
		line := lines.Text()
		if line == "" {
			continue
		}
		count, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ',')+1:]), 32)
		if err != nil {
			return nil, args.Invalid("the line %q of %s does not end with a weight", line, name)
		}
		if len(counts) == cap(counts) {
			if err := budget.Admit(2*len(counts), 4); err != nil {
				return nil, err
			}
		}
		counts = append(counts, float32(count))
	}
	if err := lines.Err(); err != nil {
		return nil, args.Invalid("reading %s: %v", name, err)
	}
	return counts, c.Err()
}

// pairUp tops up each light class from a heavy one.
func (f *fixedClasses) pairUp() {
	f.keep, f.alias = make([]float64, len(f.weights)), make([]int, len(f.weights))
	var light, heavy []int
	file := func(i int) {
		if f.keep[i] < 1 {
			light = append(light, i)
		} else {
			heavy = append(heavy, i)
		}
	}
	for i, weight := range f.weights {
		f.keep[i], f.alias[i] = weight*float64(len(f.weights))/f.total, i
		file(i)
	}
	for len(light) > 0 && len(heavy) > 0 {
		l, h := light[len(light)-1], heavy[len(heavy)-1]
		light, heavy = light[:len(light)-1], heavy[:len(heavy)-1]
		f.alias[l], f.keep[h] = h, f.keep[h]+f.keep[l]-1
		file(h)
	}
}

func (f *fixedClasses) draw(w *philox.Words) int64 {
	chance, class := w.Float32(), int(w.Below(uint32(len(f.weights))))
	if chance >= float32(f.keep[class]) {
		class = f.alias[class]
	}
	return int64(class)
}

func (f *fixedClasses) probability(class int64) float64 { return f.weights[class] / f.total }
func (f *fixedClasses) support() int                    { return f.positive }
