package sparse

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dchest/siphash"
	"github.com/dgryski/go-farm"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A feature is one input of a cross: int64 or string values, in rows.
type feature struct {
	values *tensor.Dense
	splits []int
	dense  bool
}

func denseFeature(c *kernel.Call, t *tensor.Dense) (feature, error) {
	if err := args.Rank(t, "a dense feature", 2); err != nil {
		return feature{}, err
	}
	splits, err := uniformSplits(c, t.Dim(0), t.Dim(1))
	return feature{t, splits, true}, err
}

// sparseFeature reads entries that are sorted by row. Like TensorFlow, it ignores all from the first that is not.
func sparseFeature(c *kernel.Call, indices, values, shape *tensor.Dense) (feature, error) {
	x, err := newCOO(c, indices, values, shape)
	if err = cmp.Or(err, args.Dims(shape, "a sparse feature's shape", 2)); err != nil {
		return feature{}, err
	}
	splits, err := uniformSplits(c, x.shape[0], 0)
	for row, i := 1, 0; row < len(splits); row++ {
		for i < x.n && x.at(i)[0] == row-1 {
			i++
		}
		splits[row] = i
	}
	return feature{values: values, splits: splits}, err
}

// A cross takes one value from each feature in every way, row by row, with the last feature changing fastest.
type cross struct {
	features []feature
	splits   []int // of the results
}

// add appends a feature, or passes on the error that came with it.
func (x *cross) add(f feature, err error) error {
	if err == nil && len(x.features) > 0 && len(f.splits) != len(x.features[0].splits) {
		err = args.Invalid("it has %d rows, but the first has %d", len(f.splits)-1, len(x.features[0].splits)-1)
	}
	if err == nil && f.values.DType() != tensor.Int64 && f.values.DType() != tensor.String {
		err = args.Invalid("its dtype is %v, not int64 or string", f.values.DType())
	}
	x.features = append(x.features, f)
	return status.Wrapf(err, "feature %d", len(x.features)-1)
}

// count works out the splits.
func (x *cross) count(c *kernel.Call) (err error) {
	rows := 0
	if len(x.features) > 0 {
		rows = len(x.features[0].splits) - 1
	}
	if x.splits, err = uniformSplits(c, rows, 0); err != nil {
		return err
	}
	for row := range rows {
		const tooMany = math.MaxInt / 4 // more than any budget, yet safe to add
		ways := 1
		for _, f := range x.features {
			size := f.splits[row+1] - f.splits[row]
			ways = min(ways, tooMany/max(size, 1)) * size
		}
		x.splits[row+1] = min(x.splits[row]+ways, tooMany)
	}
	return nil
}

func (x *cross) total() int { return x.splits[len(x.splits)-1] }

// each calls f with the number of each result and the position of its value in each feature.
func (x *cross) each(c *kernel.Call, f func(result int, picks []int) error) error {
	picks := make([]int, len(x.features))
	for row := range len(x.splits) - 1 {
		for k, feature := range x.features {
			picks[k] = feature.splits[row]
		}
		for result := x.splits[row]; result < x.splits[row+1]; result++ {
			if result%(1<<14) == 0 && c.Err() != nil {
				return c.Err()
			}
			if err := f(result, picks); err != nil {
				return err
			}
			for k := len(picks) - 1; k >= 0; k-- {
				if picks[k]++; picks[k] < x.features[k].splits[row+1] {
					break
				}
				picks[k] = x.features[k].splits[row]
			}
		}
	}
	return nil
}

// setJoined makes output o the text of each result's values with sep between them.
func (x *cross) setJoined(c *kernel.Call, o int, sep string) error {
	var arena text.Arena
	words := make([][]string, len(x.features))
	for k, f := range x.features {
		if f.values.DType() == tensor.String {
			words[k] = tensor.MustData[string](f.values)
			continue
		}
		decimals, err := c.Temp(tensor.String, f.values.Len())
		if err != nil {
			return err
		}
		words[k] = tensor.MustData[string](decimals)
		var buf [20]byte
		for i, v := range tensor.MustData[int64](f.values) {
			if words[k][i], err = arena.Copy(strconv.AppendInt(buf[:0], v, 10)); err != nil {
				return err
			}
		}
	}
	out, err := kernel.Out[string](c, o, x.total())
	if err != nil {
		return err
	}
	parts := make([]string, len(words))
	return x.each(c, func(result int, picks []int) (err error) {
		for k, i := range picks {
			parts[k] = words[k][i]
		}
		out[result], err = arena.Join(parts, sep)
		return err
	})
}

// A hashing says how a cross becomes a number.
type hashing struct {
	hash    func([]byte) uint64
	key     uint64
	keyed   bool // whether the combination starts from key, or from the first feature's hash
	buckets int
	// Whether the integers of sparse and of dense features are hashed, or stand for themselves.
	sparseInts, denseInts bool
}

func (h hashing) hashes(c *kernel.Call, f feature) ([]uint64, error) {
	hashes, err := kernel.Scratch[uint64](c, f.values.Len())
	switch {
	case err != nil:
	case f.values.DType() == tensor.String:
		for i, s := range tensor.MustData[string](f.values) {
			hashes[i] = h.hash(text.Bytes(s))
		}
	case f.dense && h.denseInts || !f.dense && h.sparseInts:
		// TensorFlow hashes only the low four bytes.
		for i, data := 0, f.values.Bytes(); i < len(hashes); i++ {
			hashes[i] = h.hash(data[8*i:][:4])
		}
	default:
		for i, v := range tensor.MustData[int64](f.values) {
			hashes[i] = uint64(v)
		}
	}
	return hashes, err
}

// setHashed makes output o the bucket of each result.
func (x *cross) setHashed(c *kernel.Call, o int, h hashing) (err error) {
	hashes := make([][]uint64, len(x.features))
	for k, f := range x.features {
		if hashes[k], err = h.hashes(c, f); err != nil {
			return err
		}
	}
	out, err := kernel.Out[int64](c, o, x.total())
	if err != nil {
		return err
	}
	if h.buckets <= 0 {
		h.buckets = math.MaxInt
	}
	return x.each(c, func(result int, picks []int) error {
		combined := h.key
		for k, i := range picks {
			if k == 0 && !h.keyed {
				combined = hashes[0][i]
			} else {
				combined = combineHashes(combined, hashes[k][i])
			}
		}
		out[result] = int64(combined % uint64(h.buckets))
		return nil
	})
}

// combineHashes is TensorFlow's FingerprintCat64, one round of MurmurHash64A.
func combineHashes(a, b uint64) uint64 {
	const multiplier = 0xc6a4a7935bd1e995
	mix := func(v uint64) uint64 { return v ^ v>>47 }
	return mix(mix((a^multiplier^mix(b*multiplier)*multiplier)*multiplier) * multiplier)
}

// readSparseCross reads the features of the sparse ops, which come before a number of other inputs, and sets the
// outputs for the coordinates and shape.
func readSparseCross(c *kernel.Call, sparse, others int) (x cross, err error) {
	for i := 0; i < sparse && err == nil; i++ {
		err = x.add(sparseFeature(c, c.In(i), c.In(sparse+i), c.In(2*sparse+i)))
	}
	for i := 3 * sparse; i < c.NumIn()-others && err == nil; i++ {
		err = x.add(denseFeature(c, c.In(i)))
	}
	if err == nil {
		err = x.count(c)
	}
	if err != nil {
		return x, err
	}
	indices, err := kernel.Out[int64](c, 0, x.total(), 2)
	if err != nil {
		return x, err
	}
	rows, longest := len(x.splits)-1, 0
	for row := range rows {
		for i := x.splits[row]; i < x.splits[row+1]; i++ {
			indices[2*i], indices[2*i+1] = int64(row), int64(i-x.splits[row])
		}
		longest = max(longest, x.splits[row+1]-x.splits[row])
	}
	return x, setVector(c, 2, []int{rows, longest})
}

// sparseCount returns the number of sparse features, which must have as many values as indices.
func sparseCount(n *kernel.Node, count, types string) (int, error) {
	if values := len(n.Types(types)); values != n.Int(count) {
		return 0, args.Invalid("%s is %d, but %s has %d elements", count, n.Int(count), types, values)
	}
	return n.Int(count), nil
}

// setValues returns what makes output o for the ops whose attributes hold the hashing.
func setValues(n *kernel.Node, o int) func(*kernel.Call, *cross) error {
	if n.Outputs[o] == tensor.String {
		return func(c *kernel.Call, x *cross) error { return x.setJoined(c, o, "_X_") }
	}
	h := hashing{hash: farm.Fingerprint64, key: uint64(n.Int("hash_key")), keyed: true, buckets: n.Int("num_buckets")}
	return func(c *kernel.Call, x *cross) error { return x.setHashed(c, o, h) }
}

func newSparseCross(n *kernel.Node) (kernel.Func, error) {
	sparse, err := sparseCount(n, "N", "sparse_types")
	if types := append(n.Types("sparse_types"), n.Types("dense_types")...); n.Type("internal_type") == tensor.String &&
		slices.Contains(types, tensor.Int64) {
		return nil, args.Invalid("internal_type must be int64 when any feature is")
	}
	set, others := setValues(n, 1), 0
	switch n.Op {
	case "SparseCrossV2":
		set, others = joinBySeparator, 1
	case "SparseCrossHashed":
		set, others = hashBySalt, 3
	}
	return func(c *kernel.Call) error {
		x, err := readSparseCross(c, sparse, others)
		if err != nil {
			return err
		}
		return set(c, &x)
	}, err
}

func joinBySeparator(c *kernel.Call, x *cross) error {
	sep, err := args.Scalar[string](c.In(c.NumIn()-1), "sep")
	if err != nil {
		return err
	}
	return x.setJoined(c, 1, sep)
}

func hashBySalt(c *kernel.Call, x *cross) error {
	last := c.NumIn() - 1
	buckets, bucketsErr := args.Int(c.In(last-2), "num_buckets")
	strong, err := args.Scalar[bool](c.In(last-1), "strong_hash")
	salt := kernel.In[int64](c, last)
	if err = cmp.Or(bucketsErr, err); err != nil || len(salt) != 2 {
		return cmp.Or(err, args.Invalid("salt must have 2 elements, not %d", len(salt)))
	}
	h := hashing{hash: farm.Fingerprint64, buckets: buckets, sparseInts: true, denseInts: strong}
	if strong {
		h.hash = func(b []byte) uint64 { return siphash.Hash(uint64(salt[0]), uint64(salt[1]), b) }
	}
	return x.setHashed(c, 1, h)
}

// newRaggedCross takes ragged, sparse and dense features in the order of the letters of input_order.
func newRaggedCross(n *kernel.Node) (kernel.Func, error) {
	sparse, err := sparseCount(n, "Nsparse", "sparse_values_types")
	order, ragged, dense := n.String("input_order"), len(n.Types("ragged_values_types")), len(n.Types("dense_types"))
	if len(n.Types("ragged_splits_types")) != ragged || len(order) != ragged+sparse+dense ||
		strings.Count(order, "R") != ragged || strings.Count(order, "S") != sparse || strings.Count(order, "D") != dense {
		return nil, args.Invalid("input_order %q must have %d R, %d S and %d D, and each ragged feature its splits",
			order, ragged, sparse, dense)
	}
	set := setValues(n, 0)
	return func(c *kernel.Call) (err error) {
		var x cross
		r, s, d := 0, 2*ragged, 2*ragged+3*sparse
		for i := 0; i < len(order) && err == nil; i++ {
			switch order[i] {
			case 'R':
				splits, splitsErr := readSplits(c, c.In(ragged+r), c.In(r).Len())
				err = x.add(feature{values: c.In(r), splits: splits}, cmp.Or(args.Rank(c.In(r), "its values", 1), splitsErr))
				r++
			case 'S':
				err = x.add(sparseFeature(c, c.In(s), c.In(sparse+s), c.In(2*sparse+s)))
				s++
			default:
				err = x.add(denseFeature(c, c.In(d)))
				d++
			}
		}
		if err == nil {
			err = x.count(c)
		}
		if err != nil {
			return err
		}
		return cmp.Or(set(c, &x), setVector(c, 1, x.splits))
	}, err
}
