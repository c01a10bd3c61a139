package strings

import (
	"encoding/binary"

	"github.com/dchest/siphash"
	"github.com/dgryski/go-farm"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
)

// hashTask is a [par.Task], so that a warm call allocates nothing.
type hashTask struct {
	hash    func([]byte) uint64
	buckets uint64
	in      []string
	out     []int64
}

func (t *hashTask) Run(_, lo, hi int) {
	for i, s := range t.in[lo:hi] {
		t.out[lo+i] = int64(t.hash(text.Bytes(s)) % t.buckets)
	}
}

// newHashBucket takes a hash modulo num_buckets: FarmHash's Fingerprint64 for the fast op, SipHash-2-4 for the strong
// one, and MurmurHash64A for the oldest.
func newHashBucket(n *kernel.Node) (kernel.Func, error) {
	hash, buckets := Murmur64, uint64(n.Int("num_buckets"))
	switch n.Op {
	case "StringToHashBucketFast":
		hash = farm.Fingerprint64
	case "StringToHashBucketStrong":
		key := n.Ints("key")
		if len(key) != 2 {
			return nil, args.Invalid("key must have 2 elements, not %d", len(key))
		}
		hash = func(b []byte) uint64 { return siphash.Hash(uint64(key[0]), uint64(key[1]), b) }
	}
	return func(c *kernel.Call) error {
		out, err := kernel.Out[int64](c, 0, c.In(0).Dims()...)
		if err != nil {
			return err
		}
		task := kernel.Local[hashTask](c)
		*task = hashTask{hash, buckets, kernel.In[string](c, 0), out}
		err = table.Team(c).For(len(out), 10+typicalLength(task.in)/4, task)
		*task = hashTask{}
		return err
	}, nil
}

// Murmur64 is MurmurHash64A with TensorFlow's seed.
func Murmur64(b []byte) uint64 {
	const seed, multiplier, shift = 0xDECAFCAFFE, 0xc6a4a7935bd1e995, 47
	h := seed ^ uint64(len(b))*multiplier
	for ; len(b) >= 8; b = b[8:] {
		word := binary.LittleEndian.Uint64(b) * multiplier
		h = (h ^ (word^word>>shift)*multiplier) * multiplier
	}
	if len(b) > 0 {
		var tail [8]byte
		copy(tail[:], b)
		h = (h ^ binary.LittleEndian.Uint64(tail[:])) * multiplier
	}
	h = (h ^ h>>shift) * multiplier
	return h ^ h>>shift
}
