package structures

import (
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/strings"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A denseStore keeps entries in a power of two of buckets, by quadratic probing. Checkpoints hold the buckets
// themselves, so the hash and the probe sequence are part of the format.
type denseStore[K tableKey] struct {
	*tableSpec
	empty, deleted []K // the keys that mark free buckets; the first version of the op has no deleted key
	hash           func(K) uint64
	maxLoad        float32
	keys, values   *tensor.Dense // a row for each bucket
	entries        int
}

func checkBuckets(n int) error {
	if n < 4 || n&(n-1) != 0 {
		return args.Invalid("the number of buckets must be a power of two from 4 up, but is %d", n)
	}
	return nil
}

func newDenseStore(c *kernel.Call, spec *tableSpec, buckets int, maxLoad float32) (store, error) {
	empty := c.In(0)
	switch {
	case maxLoad <= 0 || maxLoad >= 1 || maxLoad != maxLoad:
		return nil, args.Invalid("max_load_factor must be between 0 and 1, but is %v", maxLoad)
	case empty.Rank() > 1 || empty.Len() == 0:
		return nil, args.Invalid("empty_key must be a scalar or a vector with elements, but has shape %v", empty.Shape())
	case c.NumIn() > 1 && (!slices.Equal(empty.Dims(), c.In(1).Dims()) || empty.Equal(c.In(1))):
		return nil, args.Invalid("deleted_key must have the shape of empty_key, and another value")
	}
	if err := checkBuckets(buckets); err != nil {
		return nil, err
	}
	spec.keyDims, spec.keySize = slices.Clone(empty.Dims()), empty.Len()
	switch spec.keyType {
	case tensor.Int32:
		return makeDenseStore(c, spec, buckets, maxLoad, func(k int32) uint64 { return uint64(k) })
	case tensor.Int64:
		return makeDenseStore(c, spec, buckets, maxLoad, func(k int64) uint64 { return uint64(k) })
	default:
		return makeDenseStore(c, spec, buckets, maxLoad, func(k string) uint64 { return strings.Murmur64([]byte(k)) })
	}
}

func makeDenseStore[K tableKey](c *kernel.Call, spec *tableSpec, buckets int, maxLoad float32, hash func(K) uint64,
) (store, error) {
	s := &denseStore[K]{tableSpec: spec, empty: slices.Clone(kernel.In[K](c, 0)), hash: hash, maxLoad: maxLoad}
	if c.NumIn() > 1 {
		s.deleted = slices.Clone(kernel.In[K](c, 1))
	}
	return s, s.allocate(buckets)
}

func (s *denseStore[K]) clone(spec *tableSpec) (_ store, err error) {
	c := *s
	c.tableSpec = spec
	if c.keys, err = s.keys.Clone(); err == nil {
		c.values, err = s.values.Clone()
	}
	return &c, err
}

func (s *denseStore[K]) allocate(buckets int) error {
	keys, err := tensor.New(s.keyType, buckets, s.keySize)
	if err != nil {
		return err
	}
	values, err := tensor.New(s.valueType, buckets, s.valueSize)
	if err != nil {
		return err
	}
	for key := range slices.Chunk(tensor.MustData[K](keys), s.keySize) {
		copy(key, s.empty)
	}
	s.keys, s.values, s.entries = keys, values, 0
	return nil
}

func (s *denseStore[K]) len() int { return s.entries }

func (s *denseStore[K]) key(keys *tensor.Dense, i int) []K {
	return tensor.MustData[K](keys)[i*s.keySize:][:s.keySize]
}

func (s *denseStore[K]) isFree(key []K) bool {
	return slices.Equal(key, s.empty) || slices.Equal(key, s.deleted)
}

// search returns the bucket that holds key, or else the first free one on its path, or -1.
func (s *denseStore[K]) search(key []K) (bucket int, found bool) {
	var h uint64
	for _, k := range key {
		h ^= s.hash(k) + 0x9e3779b97f4a7800 + h<<10 + h>>4
	}
	if len(key) == 1 {
		h = s.hash(key[0])
	}
	free, mask := -1, s.keys.Dim(0)-1
	for probes, at := 0, int(h)&mask; probes <= mask; at = (at + probes) & mask {
		held := s.key(s.keys, at)
		if slices.Equal(held, key) {
			return at, true
		}
		if free < 0 && s.isFree(held) {
			free = at
		}
		if slices.Equal(held, s.empty) {
			break
		}
		probes++
	}
	return free, false
}

// each searches for the keys in turn. The buckets may change between searches.
func (s *denseStore[K]) each(c *kernel.Call, keys *tensor.Dense, f func(i, bucket int, found bool)) error {
	if keys.Rank() > len(s.keyDims)+1 && keys.Len() != keys.Dim(0)*s.keySize {
		return args.Invalid("a dense table takes a vector of keys, but the keys have shape %v", keys.Shape())
	}
	for i := range keys.Len() / s.keySize {
		key := s.key(keys, i)
		if s.isFree(key) {
			return args.Invalid("key %d is the table's empty_key or deleted_key", i)
		}
		bucket, found := s.search(key)
		f(i, bucket, found)
		if i%64 == 63 { // Keys that collide make each search long.
			if err := c.Err(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *denseStore[K]) locate(c *kernel.Call, keys *tensor.Dense, rows []int) (*tensor.Dense, error) {
	return s.values, s.each(c, keys, func(i, bucket int, found bool) {
		if rows[i] = bucket; !found {
			rows[i] = -1
		}
	})
}

// put copies entry i into a bucket.
func (s *denseStore[K]) put(bucket int, found bool, keys, values *tensor.Dense, i int) {
	if !found {
		copy(s.key(s.keys, bucket), s.key(keys, i))
		s.entries++
	}
	move.Copy(s.values, bucket*s.valueSize, values, i*s.valueSize, s.valueSize)
}

func (s *denseStore[K]) insert(c *kernel.Call, keys, values *tensor.Dense) error {
	buckets, needed := s.keys.Dim(0), s.entries+keys.Len()/s.keySize
	for (float32(needed) > float32(buckets)*s.maxLoad || needed > buckets) && buckets < 1<<60 {
		buckets *= 2
	}
	if buckets > s.keys.Dim(0) {
		if err := s.rehash(c, buckets); err != nil {
			return err
		}
	}
	return s.each(c, keys, func(i, bucket int, found bool) { s.put(bucket, found, keys, values, i) })
}

func (s *denseStore[K]) rehash(c *kernel.Call, buckets int) error {
	larger := *s
	err := larger.allocate(buckets)
	for i := 0; i < s.keys.Dim(0) && err == nil; i++ {
		if key := s.key(s.keys, i); !s.isFree(key) {
			bucket, found := larger.search(key)
			larger.put(bucket, found, s.keys, s.values, i)
			err = c.Err()
		}
	}
	if err == nil {
		*s = larger
	}
	return err
}

func (s *denseStore[K]) remove(c *kernel.Call, keys *tensor.Dense) error {
	if s.deleted == nil {
		return args.Invalid("the table has no deleted_key, so nothing can be removed")
	}
	return s.each(c, keys, func(_, bucket int, found bool) {
		if found {
			copy(s.key(s.keys, bucket), s.deleted)
			s.entries--
		}
	})
}

func (s *denseStore[K]) export(c *kernel.Call) error {
	for o, buckets := range []*tensor.Dense{s.keys, s.values} {
		out, err := c.Out(o, buckets.Dims()...)
		if err != nil {
			return err
		}
		move.Copy(out, 0, buckets, 0, out.Len())
	}
	return nil
}

func (s *denseStore[K]) load(_ *kernel.Call, keys, values *tensor.Dense) error {
	buckets := keys.Len() / s.keySize
	if keys.Rank() == 0 || keys.Dim(0)*s.keySize != keys.Len() || values.Len() != buckets*s.valueSize {
		return args.Invalid("a dense table imports buckets of shapes [n,%d] and [n,%d], not %v and %v",
			s.keySize, s.valueSize, keys.Shape(), values.Shape())
	}
	if err := checkBuckets(buckets); err != nil {
		return err
	}
	if err := s.allocate(buckets); err != nil {
		return err
	}
	move.Copy(s.keys, 0, keys, 0, keys.Len())
	move.Copy(s.values, 0, values, 0, values.Len())
	for i := range buckets {
		if !s.isFree(s.key(keys, i)) {
			s.entries++
		}
	}
	return nil
}
