package parsing

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A batch is serialized examples. A single one, given as a scalar, has no batch axis in the outputs.
type batch struct {
	call    *kernel.Call
	records []string
	names   []string // for errors; may be empty
	single  bool
}

func readBatch(c *kernel.Call, serialized, names *tensor.Dense) (batch, error) {
	b := batch{call: c, records: tensor.MustData[string](serialized), single: serialized.Rank() == 0}
	if names != nil {
		b.names = tensor.MustData[string](names)
	}
	switch {
	case serialized.Rank() > 1:
		return b, args.Invalid("serialized must be a scalar or a vector, but has shape %v", serialized.Shape())
	case len(b.names) > 0 && len(b.names) != len(b.records):
		return b, args.Invalid("there are %d names for %d examples", len(b.names), len(b.records))
	}
	return b, nil
}

// invalid returns an error about one example.
func (b *batch) invalid(example int, format string, a ...any) error {
	if example < len(b.names) {
		return args.Invalid("example %d (%q): %s", example, b.names[example], fmt.Sprintf(format, a...))
	}
	return args.Invalid("example %d: %s", example, fmt.Sprintf(format, a...))
}

// dims puts the batch axis, if there is one, before the given sizes.
func (b *batch) dims(sizes ...int) []int {
	if b.single {
		return sizes
	}
	return append([]int{len(b.records)}, sizes...)
}

// A keyIndex numbers the distinct keys that a node wants.
type keyIndex struct {
	keys  []string
	slots map[string]int
}

// update indexes the keys, unless they are those of the last call.
func (x *keyIndex) update(keys []string) {
	if slices.Equal(x.keys, keys) {
		return
	}
	x.keys, x.slots = slices.Clone(keys), make(map[string]int, len(keys))
	for _, key := range keys {
		if _, ok := x.slots[key]; !ok {
			x.slots[key] = len(x.slots)
		}
	}
}

// entries holds, for each wanted key, the last entry with that key in each example, or "".
type entries struct {
	*keyIndex
	found []string
}

func (e entries) of(key string) []string {
	n := len(e.found) / len(e.slots)
	return e.found[e.slots[key]*n:][:n]
}

// find reads the map of features, or of feature lists, that each record has under a tag.
func (b *batch) find(tag uint64, index *keyIndex) (entries, error) {
	n := len(b.records)
	table, tableErr := b.call.Temp(tensor.String, len(index.slots), n)
	intact, err := kernel.Scratch[bool](b.call, n)
	if err = cmp.Or(tableErr, err); err != nil {
		return entries{}, err
	}
	found := tensor.MustData[string](table)
	err = b.call.Parallel(n, 20+meanLength(b.records), func(_, lo, hi int) {
		for e := lo; e < hi; e++ {
			record, ok := fields{rest: b.records[e]}, true
			for ok && record.next() {
				if record.tag == tag {
					ok = scanMap(record.value, index.slots, found, e, n)
				}
			}
			intact[e] = ok && !record.damaged
		}
	})
	if e := slices.Index(intact, false); err == nil && e >= 0 {
		err = b.invalid(e, "%.40q is not a serialized example", b.records[e])
	}
	return entries{index, found}, err
}

func scanMap(message string, slots map[string]int, found []string, example, stride int) bool {
	f := fields{rest: message}
	for f.next() {
		if f.tag != firstTag {
			continue
		}
		key, _, ok := splitEntry(f.value)
		if !ok {
			return false
		}
		if slot, wanted := slots[key]; wanted {
			found[slot*stride+example] = f.value
		}
	}
	return !f.damaged
}

// meanLength estimates the length of the strings from the two at the ends.
func meanLength(s []string) int {
	if len(s) == 0 {
		return 0
	}
	return (len(s[0]) + len(s[len(s)-1])) / 2
}

// The lengths that mark an item of a column without values.
const (
	absent = -1 - iota
	damaged
	mistyped
)

// A column is the lists of values under one key: an item for each example, or for each step of each example.
type column struct {
	*batch
	key     string
	lists   []string
	lengths []int // of each list, or absent
	// steps[e] is the first item of example e in a column of feature lists, and nil in one of features.
	steps []int
}

// features returns the column of a feature.
func (b *batch) features(e entries, key string, dtype tensor.DType) (*column, error) {
	x := &column{batch: b, key: key}
	return x, x.measure(e.of(key), dtype)
}

// featureLists returns the column of a feature list.
func (b *batch) featureLists(e entries, key string, dtype tensor.DType) (_ *column, err error) {
	x := &column{batch: b, key: key}
	if x.steps, err = kernel.Scratch[int](b.call, len(b.records)+1); err != nil {
		return nil, err
	}
	var items []string
	x.steps[0] = 0
	for example, entry := range e.of(key) {
		_, list, _ := splitEntry(entry) // find has checked it.
		f := fields{rest: list}
		for f.next() {
			if items, err = text.Grow(items, 1); err != nil {
				return nil, err
			}
			if f.tag == firstTag {
				items = append(items, f.value)
			}
		}
		if x.steps[example+1] = len(items); f.damaged {
			return nil, b.invalid(example, "feature list %q is damaged", key)
		}
	}
	return x, x.measure(items, dtype)
}

// measure finds and checks the list of each item, which is a map's entry or, in a feature list, a bare Feature.
func (x *column) measure(items []string, dtype tensor.DType) error {
	lists, listsErr := x.call.Temp(tensor.String, len(items))
	lengths, err := kernel.Scratch[int](x.call, len(items))
	if err = cmp.Or(listsErr, err); err != nil {
		return err
	}
	x.lists, x.lengths = tensor.MustData[string](lists), lengths
	err = x.call.Parallel(len(items), 25+meanLength(items)/2, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			feature := items[i]
			if x.steps == nil {
				_, feature, _ = splitEntry(feature)
			}
			x.lists[i], lengths[i] = measureFeature(feature, dtype)
		}
	})
	for i := 0; i < len(items) && err == nil; i++ {
		switch lengths[i] {
		case damaged:
			err = x.invalidItem(i, "is damaged")
		case mistyped:
			_, have, _ := listOf(x.lists[i])
			err = x.invalidItem(i, "holds %v, not %v", have, dtype)
		}
	}
	return err
}

// measureFeature returns a Feature's list and its length, or the Feature itself and what is wrong with it.
func measureFeature(feature string, dtype tensor.DType) (string, int) {
	switch list, have, ok := listOf(feature); {
	case !ok:
	case have == tensor.Invalid:
		return "", absent
	case have != dtype:
		return feature, mistyped
	default:
		if count, ok := countValues(list, dtype); ok {
			return list, count
		}
	}
	return feature, damaged
}

func (x *column) invalidItem(i int, format string, a ...any) error {
	if x.steps == nil {
		return x.invalid(i, "feature %q %s", x.key, fmt.Sprintf(format, a...))
	}
	after, _ := slices.BinarySearch(x.steps, i+1)
	return x.invalid(after-1, "step %d of feature list %q %s", i-x.steps[after-1], x.key, fmt.Sprintf(format, a...))
}

// read stores the values of each item in out, from its offset on.
func (x *column) read(out *tensor.Dense, offset func(item int) int) error {
	return x.call.Parallel(len(x.lists), 15+meanLength(x.lists)/2, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			if x.lengths[i] > 0 {
				readValues(out, offset(i), x.lists[i])
			}
		}
	})
}

// setValues makes output o a vector of all values, and returns where each item's start.
func (x *column) setValues(o int) ([]int, error) {
	splits, err := kernel.Scratch[int](x.call, len(x.lists)+1)
	if err != nil {
		return nil, err
	}
	splits[0] = 0
	for i, length := range x.lengths {
		splits[i+1] = splits[i] + max(length, 0)
	}
	out, err := x.call.Out(o, splits[len(x.lists)])
	if err != nil {
		return nil, err
	}
	return splits, x.read(out, func(i int) int { return splits[i] })
}

// setRagged sets the values and each level of splits, in outputs from o on that are step apart.
func (x *column) setRagged(o, step int) error {
	splits, err := x.setValues(o)
	switch {
	case err != nil:
	case x.steps != nil:
		o += step
		err = args.SetInts(x.call, o, x.steps, len(x.steps))
	case x.single:
		splits = nil // A lone example's feature is a plain vector.
	}
	if err != nil {
		return err
	}
	return args.SetInts(x.call, o+step, splits, len(splits))
}

func longestRow(splits []int) (longest int) {
	for r := 1; r < len(splits); r++ {
		longest = max(longest, splits[r]-splits[r-1])
	}
	return longest
}

// setSparse sets the indices, values and shape, in outputs from o on that are step apart.
func (x *column) setSparse(o, step int) error {
	splits, err := x.setValues(o + step)
	if err != nil {
		return err
	}
	shape := x.dims(longestRow(splits))
	if x.steps != nil {
		shape = x.dims(longestRow(x.steps), longestRow(splits))
	}
	indices, err := kernel.Out[int64](x.call, o, splits[len(x.lists)], len(shape))
	if err != nil {
		return err
	}
	indices = indices[:0]
	for i, example := 0, 0; i < len(x.lists); i++ {
		if x.steps == nil {
			example = i
		}
		for x.steps != nil && x.steps[example+1] <= i {
			example++
		}
		for j := range x.lengths[i] {
			if !x.single {
				indices = append(indices, int64(example))
			}
			if x.steps != nil {
				indices = append(indices, int64(i-x.steps[example]))
			}
			indices = append(indices, int64(j))
		}
	}
	return args.SetInts(x.call, o+2*step, shape, len(shape))
}

// setFixed makes output o hold a block of one shape for each example, which is the default where the feature is absent.
func (x *column) setFixed(o int, shape tensor.Shape, fallback *tensor.Dense) error {
	if fallback.Len() > 0 && !shape.Accepts(fallback.Dims()) {
		return args.Invalid("the default of feature %q must have shape %v, but has %v", x.key, shape, fallback.Shape())
	}
	size := shape.Len()
	for i, length := range x.lengths {
		if length == absent && fallback.Len() == 0 {
			return x.invalidItem(i, "is required, but is absent")
		} else if length != absent && length != size {
			return x.invalidItem(i, "has %d values, but its shape is %v", length, shape)
		}
	}
	out, err := x.call.Out(o, x.dims(shape.Dims()...)...)
	if err != nil {
		return err
	}
	for i, length := range x.lengths {
		if length == absent {
			move.Copy(out, i*size, fallback, 0, size)
		}
	}
	return x.read(out, func(i int) int { return i * size })
}

// setPadded makes output o hold any number of blocks for each example, padded to the largest number.
func (x *column) setPadded(o int, block tensor.Shape, padding *tensor.Dense) error {
	if padding.Len() != 1 {
		return args.Invalid("feature %q has a variable length, so its default must be one padding value, not %v",
			x.key, padding.Shape())
	}
	size, longest := block.Len(), 0
	for i, length := range x.lengths {
		if longest = max(longest, length); length > 0 && (size == 0 || length%size != 0) {
			return x.invalidItem(i, "has %d values, which do not fill blocks of shape %v", length, block)
		}
	}
	out, err := x.call.Out(o, append(x.dims(longest/max(size, 1)), block.Dims()...)...)
	if err != nil {
		return err
	}
	move.Fill(out, 0, out.Len(), padding, 0)
	return x.read(out, func(i int) int { return i * longest })
}

// setSteps makes output o hold a block for each step of each example, padded with zeros to the most steps.
func (x *column) setSteps(o int, block tensor.Shape) error {
	size, longest := block.Len(), longestRow(x.steps)
	for i, length := range x.lengths {
		if max(length, 0) != size {
			return x.invalidItem(i, "has %d values, but its shape is %v", max(length, 0), block)
		}
	}
	offsets, offsetsErr := kernel.Scratch[int](x.call, len(x.lists))
	out, err := x.call.Out(o, append(x.dims(longest), block.Dims()...)...)
	if err = cmp.Or(offsetsErr, err); err != nil {
		return err
	}
	for example := range x.records {
		for i := x.steps[example]; i < x.steps[example+1]; i++ {
			offsets[i] = (example*longest + i - x.steps[example]) * size
		}
	}
	move.Zero(out, 0, out.Len())
	return x.read(out, func(i int) int { return offsets[i] })
}

// setStepCounts makes output o the number of steps of each example.
func (x *column) setStepCounts(o int) error {
	counts, err := kernel.Out[int64](x.call, o, x.dims()...)
	for example := range counts {
		counts[example] = int64(x.steps[example+1] - x.steps[example])
	}
	return err
}
