package parsing

import (
	"slices"

	"github.com/weft/weft/internal/features"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A keyReader returns a list of keys from wherever an op's version keeps it.
type keyReader func(dst []string, c *kernel.Call) ([]string, error)

func keysInAttr(n *kernel.Node, attr string, count int) keyReader {
	keys := n.Strings(attr)
	return func(dst []string, _ *kernel.Call) ([]string, error) {
		if len(keys) != count {
			return nil, args.Invalid("%s must have %d elements, not %d", attr, count, len(keys))
		}
		return append(dst, keys...), nil
	}
}

func keysInVector(i int, name string, count int) keyReader {
	return func(dst []string, c *kernel.Call) ([]string, error) {
		if c.In(i).Rank() > 1 || c.In(i).Len() != count {
			return nil, args.Invalid("%s must be a vector of %d keys, but has shape %v", name, count, c.In(i).Shape())
		}
		return append(dst, kernel.In[string](c, i)...), nil
	}
}

func keysInScalars(first, count int) keyReader {
	return func(dst []string, c *kernel.Call) ([]string, error) {
		for i := range count {
			key, err := args.Scalar[string](c.In(first+i), "a key")
			if err != nil {
				return nil, err
			}
			dst = append(dst, key)
		}
		return dst, nil
	}
}

// A request is a group of features with the way to their keys: the sparse ones, the dense ones, then the ragged ones.
type request struct {
	features.Group
	keys     []keyReader
	defaults int // the input with the first dense feature's default
}

func (r *request) readAttrs(n *kernel.Node, prefix string) {
	r.keys = []keyReader{keysInAttr(n, prefix+"sparse_keys", len(r.Sparse)), keysInAttr(n, prefix+"dense_keys", len(r.Dense))}
}

func (r *request) readVectors(first int, prefix string) {
	r.keys = []keyReader{
		keysInVector(first, prefix+"sparse_keys", len(r.Sparse)),
		keysInVector(first+1, prefix+"dense_keys", len(r.Dense)),
		keysInVector(first+2, prefix+"ragged_keys", len(r.Ragged)),
	}
}

// A denseSetter sets the outputs of dense feature i, which has the entries found.
type denseSetter func(x *column, i int, found []string) error

// parse sets the outputs of the features or feature lists under a tag.
func (r *request) parse(b *batch, tag uint64, index *keyIndex, setDense denseSetter) (err error) {
	keys := make([]string, 0, r.Len())
	for _, read := range r.keys {
		if keys, err = read(keys, b.call); err != nil {
			return err
		}
	}
	index.update(keys)
	found, err := b.find(tag, index)
	if err != nil {
		return err
	}
	read, sparse, dense := b.features, len(r.Sparse), len(r.Dense)
	if tag == secondTag {
		read = b.featureLists
	}
	for i, dtype := range slices.Concat(r.Sparse, r.Dense, r.Ragged) {
		x, err := read(found, keys[i], dtype)
		switch {
		case err != nil:
		case i < sparse:
			err = x.setSparse(r.SparseAt+i, sparse)
		case i < sparse+dense:
			err = setDense(x, i-sparse, found.of(keys[i]))
		default:
			err = x.setRagged(r.RaggedAt+i-sparse-dense, len(r.Ragged))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// parseFeatures sets the outputs for an Example's features or a SequenceExample's context.
func (r *request) parseFeatures(b *batch, index *keyIndex) error {
	return r.parse(b, firstTag, index, func(x *column, i int, _ []string) error {
		fallback := b.call.In(r.defaults + i)
		if block, variable := features.Block(r.Shapes[i]); variable {
			return x.setPadded(r.DenseAt+i, block, fallback)
		}
		return x.setFixed(r.DenseAt+i, r.Shapes[i], fallback)
	})
}

// newParseExample reads features from Example protos.
func newParseExample(n *kernel.Node) (kernel.Func, error) {
	group, err := features.OfExample(n.Attrs)
	r, rank := request{Group: group, defaults: len(n.Inputs) - len(group.Dense)}, -1
	switch n.Op {
	case "ParseExample":
		r.keys, rank = []keyReader{keysInScalars(2, r.Len())}, 1
	case "ParseSingleExample":
		r.readAttrs(n, "")
		rank = 0
	default:
		r.readVectors(2, "")
	}
	return func(c *kernel.Call) error {
		var names *tensor.Dense
		if rank != 0 {
			names = c.In(1)
		}
		b, err := readBatch(c, c.In(0), names)
		if err == nil && rank >= 0 {
			err = args.Rank(c.In(0), "serialized", rank)
		}
		if err != nil {
			return err
		}
		return r.parseFeatures(&b, kernel.Local[keyIndex](c))
	}, err
}

// A sequenceParser reads the context and the feature lists of SequenceExample protos.
type sequenceParser struct {
	context, lists request
	names          int // the input with the examples' names
	rank           int // of the serialized input, or -1 for either
	// optional reports whether dense feature list i may be absent.
	optional func(c *kernel.Call, i int, key string) bool
}

func newParseSequence(n *kernel.Node) (kernel.Func, error) {
	context, lists, err := features.OfSequence(n.Op, n.Attrs)
	p := &sequenceParser{context: request{Group: context}, lists: request{Group: lists}, names: 1, rank: -1}
	p.context.defaults = len(n.Inputs) - len(context.Dense)
	switch n.Op {
	case "ParseSequenceExample":
		p.context.readAttrs(n, "context_")
		p.lists.readAttrs(n, "feature_list_")
		keys := n.Strings("feature_list_dense_missing_assumed_empty")
		p.optional = func(_ *kernel.Call, _ int, key string) bool { return slices.Contains(keys, key) }
	case "ParseSingleSequenceExample":
		p.context.keys = []keyReader{keysInScalars(2, context.Len())}
		p.lists.keys = []keyReader{keysInScalars(2+context.Len(), lists.Len())}
		p.context.defaults--
		p.names, p.rank = len(n.Inputs)-1, 0
		p.optional = func(c *kernel.Call, _ int, key string) bool { return slices.Contains(kernel.In[string](c, 1), key) }
	default:
		p.context.readVectors(2, "context_")
		p.lists.readVectors(5, "feature_list_")
		p.optional = func(c *kernel.Call, i int, _ string) bool { return i < c.In(8).Len() && kernel.In[bool](c, 8)[i] }
	}
	return p.run, err
}

func (p *sequenceParser) run(c *kernel.Call) error {
	b, err := readBatch(c, c.In(0), c.In(p.names))
	if err == nil && p.rank >= 0 {
		err = args.Rank(c.In(0), "serialized", p.rank)
	}
	if err != nil {
		return err
	}
	indexes := kernel.Local[[2]keyIndex](c)
	if err = p.context.parseFeatures(&b, &indexes[0]); err != nil {
		return err
	}
	return p.lists.parse(&b, secondTag, &indexes[1], func(x *column, i int, found []string) error {
		if e := slices.Index(found, ""); e >= 0 && !p.optional(c, i, x.key) {
			return b.invalid(e, "feature list %q is absent; feature_list_dense_missing_assumed_empty would allow that", x.key)
		}
		err := x.setSteps(p.lists.DenseAt+i, p.lists.Shapes[i])
		if err == nil && p.lists.CountsAt < p.lists.RaggedAt {
			err = x.setStepCounts(p.lists.CountsAt + i)
		}
		return err
	})
}
