package structures

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func addTables(t table.Table) {
	versions := []string{"", "V2"}
	keyed := t.Where("key_dtype", tensor.Int32, tensor.Int64, tensor.String)
	for _, op := range []string{"HashTable", "MutableHashTable", "MutableHashTableOfTensors", "MutableDenseHashTable"} {
		addVersions(keyed, op, versions, newTable)
		keyed.Add("Anonymous"+op, newTable)
	}
	addVersions(t, "LookupTableFind", versions, onResource((*lookupTable).find))
	addVersions(t, "LookupTableSize", versions, onResource((*lookupTable).size))
	addVersions(t, "LookupTableExport", versions, lockedResource((*lookupTable).export))
	addVersions(t, "LookupTableImport", versions, lockedResource((*lookupTable).load))
	addVersions(t, "LookupTableInsert", versions, lockedResource((*lookupTable).insert))
	t.Add("LookupTableRemoveV2", lockedResource((*lookupTable).remove))
	addVersions(t, "InitializeTable", versions, lockedResource((*lookupTable).initialize))
	addVersions(t, "InitializeTableFromTextFile", versions, newInitializeFromText)
	t.Add("GenerateVocabRemapping", newVocabRemapping, kernel.NoFold)
}

// A lookupTable maps keys to values. A fixed one is initialized once, and not changed afterwards.
type lookupTable struct {
	sync.RWMutex
	tableSpec
	store       store
	initialized bool
}

type tableSpec struct {
	keyType, valueType tensor.DType
	keyDims, valueDims []int
	keySize, valueSize int // in elements
	fixed, dense       bool
}

// A store keeps a table's entries. Keys and values come flat, and have been checked against the spec.
type store interface {
	len() int
	// locate sets rows[i] to the row of the returned values that belongs to key i, or to -1.
	locate(c *kernel.Call, keys *tensor.Dense, rows []int) (values *tensor.Dense, err error)
	insert(c *kernel.Call, keys, values *tensor.Dense) error
	remove(c *kernel.Call, keys *tensor.Dense) error
	// export sets the call's outputs to what load takes.
	export(c *kernel.Call) error
	load(c *kernel.Call, keys, values *tensor.Dense) error
	// clone returns a copy, for a table with the given spec.
	clone(spec *tableSpec) (store, error)
}

func newTable(n *kernel.Node) (kernel.Func, error) {
	spec := tableSpec{
		keyType: n.Type("key_dtype"), valueType: n.Type("value_dtype"), keySize: 1, valueSize: 1,
		fixed: !strings.Contains(n.Op, "Mutable"), dense: strings.Contains(n.Op, "Dense"),
	}
	if n.Has("value_shape") {
		shape := n.Shape("value_shape")
		if shape.Len() < 0 || shape.Rank() > 1 || shape.Rank() == 0 && !spec.dense {
			return nil, args.Invalid("value_shape must be that of a vector, but is %v", shape)
		}
		spec.valueDims, spec.valueSize = shape.Dims(), shape.Len()
	}
	create := func(c *kernel.Call) (t *lookupTable, err error) {
		t = &lookupTable{tableSpec: spec, initialized: !spec.fixed}
		if spec.dense {
			t.store, err = newDenseStore(c, &t.tableSpec, n.Int("initial_num_buckets"), n.Float("max_load_factor"))
		} else {
			t.store = newHashStore(&t.tableSpec)
		}
		return t, err
	}
	return sessionResource(n, "tensorflow::lookup::LookupInterface", create, func(t *lookupTable) error {
		return t.checkTypes(spec.keyType, spec.valueType)
	}), nil
}

// Bytes estimates the table's memory, without the contents of its strings.
func (t *lookupTable) Bytes() int64 {
	t.RLock()
	defer t.RUnlock()
	return int64(t.store.len()) * int64(2*t.keySize*t.keyType.Size()+t.valueSize*t.valueType.Size())
}

// Fork returns the table for another session: a copy, unless it can no longer change.
func (t *lookupTable) Fork() (_ any, err error) {
	t.RLock()
	defer t.RUnlock()
	if t.fixed && t.initialized {
		return t, nil
	}
	fork := &lookupTable{tableSpec: t.tableSpec, initialized: t.initialized}
	fork.store, err = t.store.clone(&fork.tableSpec)
	return fork, err
}

func (s *tableSpec) checkTypes(key, value tensor.DType) error {
	if key != s.keyType || value != s.valueType {
		return args.Invalid("the table takes %v to %v, but the op is for %v to %v", s.keyType, s.valueType, key, value)
	}
	return nil
}

// valuesDims appends to dst the sizes of the values that go with a tensor of keys.
func (s *tableSpec) valuesDims(dst []int, keys *tensor.Dense) ([]int, error) {
	outer := keys.Rank() - len(s.keyDims)
	if outer < 0 || !slices.Equal(keys.Dims()[outer:], s.keyDims) {
		return nil, args.Invalid("the keys have shape %v, which must end in that of one key, %v", keys.Shape(), s.keyDims)
	}
	return append(append(dst, keys.Dims()[:outer]...), s.valueDims...), nil
}

func (s *tableSpec) checkEntries(keys, values *tensor.Dense) error {
	dims, err := s.valuesDims(nil, keys)
	return cmp.Or(s.checkTypes(keys.DType(), values.DType()), err, args.Dims(values, "values", dims...))
}

// find outputs each key's value, or else the default: one for all or, for a table that takes that, one for each key.
func (t *lookupTable) find(c *kernel.Call) error {
	keys, defaults := c.In(1), c.In(2)
	var buf [8]int
	dims, err := t.valuesDims(buf[:0], keys)
	if err = cmp.Or(t.checkTypes(keys.DType(), defaults.DType()), err); err != nil {
		return err
	}
	stride := 0
	if !slices.Equal(defaults.Dims(), t.valueDims) {
		if !slices.Equal(defaults.Dims(), dims) {
			return args.Invalid("default_value must have shape %v or %v, but has shape %v",
				t.valueDims, tensor.ShapeOf(dims...), defaults.Shape())
		}
		if !t.fixed && !t.dense {
			stride = t.valueSize
		}
	}
	out, err := c.Out(0, dims...)
	if err != nil {
		return err
	}
	rows, err := kernel.Scratch[int](c, keys.Len()/t.keySize)
	if err != nil {
		return err
	}
	t.RLock()
	defer t.RUnlock()
	if !t.initialized {
		return errTableUninitialized(status.FailedPrecondition)
	}
	values, err := t.store.locate(c, keys, rows)
	if err != nil || out.Len() == 0 {
		return err
	}
	for start := 0; start < len(rows); {
		if found := leadingFound(rows[start:]); len(found) > 0 {
			move.Gather(out, start*t.valueSize, values, 0, found, t.valueSize)
			start += len(found)
		} else {
			move.Copy(out, start*t.valueSize, defaults, start*stride, t.valueSize)
			start++
		}
	}
	return nil
}

func leadingFound(rows []int) []int {
	if i := slices.Index(rows, -1); i >= 0 {
		return rows[:i]
	}
	return rows
}

func errTableUninitialized(code status.Code) error {
	return status.Errorf(code, "the table is not initialized; run its initializer first")
}

func (t *lookupTable) size(c *kernel.Call) error {
	t.RLock()
	defer t.RUnlock()
	return kernel.SetScalar(c, 0, int64(t.store.len()))
}

func (t *lookupTable) export(c *kernel.Call) error {
	if !t.initialized {
		return errTableUninitialized(status.Aborted)
	}
	outputs := table.State(c).Info.Outputs
	if err := t.checkTypes(outputs[0], outputs[1]); err != nil {
		return err
	}
	return t.store.export(c)
}

func (t *lookupTable) checkMutable() error {
	if t.fixed {
		return status.Errorf(status.Unimplemented, "a HashTable cannot be changed; a MutableHashTable can")
	}
	return nil
}

func (t *lookupTable) insert(c *kernel.Call) error {
	if err := cmp.Or(t.checkEntries(c.In(1), c.In(2)), t.checkMutable()); err != nil {
		return err
	}
	return t.store.insert(c, c.In(1), c.In(2))
}

func (t *lookupTable) remove(c *kernel.Call) error {
	_, err := t.valuesDims(nil, c.In(1))
	if err = cmp.Or(t.checkTypes(c.In(1).DType(), t.valueType), err, t.checkMutable()); err != nil {
		return err
	}
	return t.store.remove(c, c.In(1))
}

// load replaces the contents of a mutable table, and initializes a fixed one.
func (t *lookupTable) load(c *kernel.Call) error {
	keys, values := c.In(1), c.In(2)
	err := t.checkTypes(keys.DType(), values.DType())
	if !t.dense { // A dense table takes its buckets, which it checks itself.
		err = t.checkEntries(keys, values)
	}
	switch {
	case err != nil:
		return err
	case t.fixed:
		return t.fill(c, keys, values)
	}
	return t.store.load(c, keys, values)
}

func (t *lookupTable) checkFixed() error {
	if !t.fixed {
		return args.Invalid("only a HashTable can be initialized; insert or import into a mutable one")
	}
	return nil
}

func (t *lookupTable) initialize(c *kernel.Call) error {
	if err := cmp.Or(t.checkFixed(), args.Rank(c.In(1), "keys", 1), t.checkEntries(c.In(1), c.In(2))); err != nil {
		return err
	}
	return t.fill(c, c.In(1), c.In(2))
}

// fill initializes a fixed table. Running the initializer again changes nothing.
func (t *lookupTable) fill(c *kernel.Call, keys, values *tensor.Dense) error {
	switch {
	case keys.Len() == 0:
		return args.Invalid("a table cannot be initialized with no keys")
	case t.initialized && keys.Len() != t.store.len():
		return status.Errorf(status.FailedPrecondition, "the table was already initialized with other data")
	case t.initialized:
		return nil
	}
	fresh := newHashStore(&t.tableSpec)
	if err := fresh.insert(c, keys, values); err != nil {
		return err
	}
	t.store, t.initialized = fresh, true
	return nil
}
