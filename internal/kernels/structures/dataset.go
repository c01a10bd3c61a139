package structures

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const (
	// endless is the size of a dataset that has more elements than can be counted.
	endless = math.MaxInt
	// maxDatasetDepth bounds how many datasets one is built on in a row, and so the recursion of reading it.
	maxDatasetDepth = 256
)

// A dataset is an immutable sequence of tuples, any of which can be had by its position. That covers the datasets of
// tf.data that arrange tensors in memory; those that run functions, read files or shuffle have no kernels.
type dataset struct {
	dtypes      []tensor.DType
	size, depth int
	at          func(c *kernel.Call, i int) (tuple, error)
}

// TypeName implements [tensor.Boxed].
func (*dataset) TypeName() string { return "tensorflow::DatasetVariantWrapper" }

// Encode implements [tensor.Boxed]. As in TensorFlow, a dataset cannot be sent or saved.
func (d *dataset) Encode() *tfpb.VariantTensorDataProto {
	return &tfpb.VariantTensorDataProto{TypeName: d.TypeName()}
}

func addDatasets(t table.Table) {
	t.Add("TensorDataset", datasetOp(0, tensorDataset))
	t.Add("TensorSliceDataset", datasetOp(0, sliceDataset))
	t.Add("RangeDataset", datasetOp(0, rangeDataset))
	t.Add("TakeDataset", countedDatasetOp(takeDataset))
	t.Add("SkipDataset", countedDatasetOp(skipDataset))
	t.Add("RepeatDataset", countedDatasetOp(repeatDataset))
	addVersions(t, "BatchDataset", []string{"", "V2"}, datasetOp(1, batchDataset))
	t.Add("ConcatenateDataset", datasetOp(2, concatenateDatasets))
	t.Add("ZipDataset", func(n *kernel.Node) (kernel.Func, error) { return datasetOp(len(n.Inputs), zipDatasets)(n) })
	for _, hint := range []string{"OptionsDataset", "PrefetchDataset"} {
		t.Add(hint, datasetOp(1, func(_ *kernel.Call, from []*dataset) (dataset, error) { return *from[0], nil }))
	}
	t.Add("DatasetCardinality", onValue(func(c *kernel.Call, d *dataset) error {
		if d.size == endless {
			return kernel.SetScalar[int64](c, 0, -1)
		}
		return kernel.SetScalar(c, 0, int64(d.size))
	}))
}

// datasetOp makes the constructor of an op that builds a dataset from those in its first inputs.
func datasetOp(sources int, build func(c *kernel.Call, from []*dataset) (dataset, error)) kernel.Constructor {
	return table.Plain(func(c *kernel.Call) (err error) {
		from, depth := make([]*dataset, sources), 0
		for i := range from {
			if from[i], err = unbox[*dataset](c, i); err != nil {
				return err
			}
			depth = max(depth, from[i].depth+1)
		}
		if depth > maxDatasetDepth {
			return args.Invalid("datasets may be built on one another at most %d deep", maxDatasetDepth)
		}
		d, err := build(c, from)
		if err != nil {
			return err
		}
		d.depth = depth
		return setBox(c, &d)
	})
}

// countedDatasetOp is datasetOp for one dataset and a count, of which a negative one means no limit.
func countedDatasetOp(build func(d *dataset, count int) dataset) kernel.Constructor {
	return datasetOp(1, func(c *kernel.Call, from []*dataset) (dataset, error) {
		count, err := args.Int(c.In(1), "count")
		if count < 0 {
			count = endless
		}
		return build(from[0], count), err
	})
}

// components returns the inputs, and their dtypes. Containers are left out, since a dataset would hide their nesting.
func components(c *kernel.Call) (values tuple, dtypes []tensor.DType, err error) {
	for i := range c.NumIn() {
		dtypes = append(dtypes, c.In(i).DType())
	}
	if slices.Contains(dtypes, tensor.Variant) {
		return nil, nil, status.Errorf(status.Unimplemented, "a dataset cannot hold variants")
	}
	values, err = keepAll(c, 0)
	return values, dtypes, err
}

func tensorDataset(c *kernel.Call, _ []*dataset) (dataset, error) {
	values, dtypes, err := components(c)
	return dataset{dtypes: dtypes, size: 1, at: func(*kernel.Call, int) (tuple, error) { return values, nil }}, err
}

func sliceDataset(c *kernel.Call, _ []*dataset) (dataset, error) {
	values, dtypes, err := components(c)
	if err != nil {
		return dataset{}, err
	}
	for i, value := range values {
		if value.Rank() == 0 || value.Dim(0) != values[0].Dim(0) {
			return dataset{}, args.Invalid("all components must have one number of rows, but 0 has shape %v and %d has %v",
				values[0].Shape(), i, value.Shape())
		}
	}
	return dataset{dtypes: dtypes, size: values[0].Dim(0), at: func(_ *kernel.Call, i int) (tuple, error) {
		rows := make(tuple, len(values))
		for k, value := range values {
			rows[k] = variant.Row(value, i).Tensor()
		}
		return rows, nil
	}}, nil
}

func rangeDataset(c *kernel.Call, _ []*dataset) (d dataset, err error) {
	var start, stop, step int
	for i, value := range []*int{&start, &stop, &step} {
		if *value, err = args.Int(c.In(i), [...]string{"start", "stop", "step"}[i]); err != nil {
			return d, err
		}
	}
	switch { // The distance may not fit in a signed integer.
	case step == 0:
		return d, args.Invalid("step must not be 0")
	case step > 0 && start < stop:
		d.size = int(min((uint(stop-start)-1)/uint(step), endless-1) + 1)
	case step < 0 && start > stop:
		d.size = int(min((uint(start-stop)-1)/uint(-step), endless-1) + 1)
	}
	d.dtypes = []tensor.DType{tensor.Int64}
	d.at = func(_ *kernel.Call, i int) (tuple, error) { return tuple{tensor.Scalar(int64(start + i*step))}, nil }
	return d, nil
}

// rearranged returns a dataset of the given size whose element i is d's at position(i).
func (d *dataset) rearranged(size int, position func(i int) int) dataset {
	return dataset{dtypes: d.dtypes, size: size, at: func(c *kernel.Call, i int) (tuple, error) {
		return d.at(c, position(i))
	}}
}

// sizeSum adds sizes or positions, and stops at endless.
func sizeSum(a, b int) int { return a + min(b, endless-a) }

func sizeProduct(a, b int) int {
	if b > 0 && a > endless/b {
		return endless
	}
	return a * b
}

func takeDataset(d *dataset, count int) dataset {
	return dataset{dtypes: d.dtypes, size: min(d.size, count), at: d.at}
}

func skipDataset(d *dataset, count int) dataset {
	size := max(d.size-count, 0)
	if size > 0 && d.size == endless {
		size = endless
	}
	return d.rearranged(size, func(i int) int { return sizeSum(i, count) })
}

func repeatDataset(d *dataset, count int) dataset {
	return d.rearranged(sizeProduct(d.size, count), func(i int) int { return i % d.size })
}

func concatenateDatasets(_ *kernel.Call, from []*dataset) (dataset, error) {
	a, b := from[0], from[1]
	if !slices.Equal(a.dtypes, b.dtypes) {
		return dataset{}, args.Invalid("one dataset holds %v, and the other %v", a.dtypes, b.dtypes)
	}
	return dataset{dtypes: a.dtypes, size: sizeSum(a.size, b.size), at: func(c *kernel.Call, i int) (tuple, error) {
		if i < a.size || a.size == endless {
			return a.at(c, i)
		}
		return b.at(c, i-a.size)
	}}, nil
}

func zipDatasets(_ *kernel.Call, from []*dataset) (dataset, error) {
	zip := dataset{size: endless}
	for _, d := range from {
		if err := budget.Admit(len(zip.dtypes)+len(d.dtypes), bytesPerComponent); err != nil {
			return zip, err
		}
		zip.dtypes, zip.size = append(zip.dtypes, d.dtypes...), min(zip.size, d.size)
	}
	zip.at = func(c *kernel.Call, i int) (all tuple, err error) {
		for _, d := range from {
			part, err := d.at(c, i)
			if err != nil {
				return nil, err
			}
			all = append(all, part...)
		}
		return all, c.Err()
	}
	return zip, nil
}

// bytesPerComponent is about what a tensor costs besides its elements.
const bytesPerComponent = 128

func batchDataset(c *kernel.Call, from []*dataset) (dataset, error) {
	d, dropRest := from[0], false
	rows, err := args.Int(c.In(1), "batch_size")
	if err == nil && c.NumIn() > 2 {
		dropRest, err = args.Scalar[bool](c.In(2), "drop_remainder")
	}
	if err == nil && rows < 1 {
		err = args.Invalid("batch_size must be positive, but is %d", rows)
	}
	if err != nil {
		return dataset{}, err
	}
	size := d.size / rows
	if d.size == endless {
		size = endless
	} else if d.size%rows > 0 && !dropRest {
		size++
	}
	return dataset{dtypes: d.dtypes, size: size, at: func(c *kernel.Call, i int) (tuple, error) {
		first := sizeProduct(i, rows)
		return d.stack(c, first, max(min(rows, d.size-first), 1))
	}}, nil
}

// stack returns count elements, from first on, as one whose components have a row for each.
func (d *dataset) stack(c *kernel.Call, first, count int) (tuple, error) {
	batch := make(tuple, len(d.dtypes))
	for row := range count {
		element, err := d.at(c, first+row)
		if err == nil {
			err = c.Err()
		}
		for k := 0; k < len(batch) && err == nil && row == 0; k++ {
			batch[k], err = tensor.New(d.dtypes[k], append([]int{count}, element[k].Dims()...)...)
		}
		if err != nil {
			return nil, err
		}
		for k, value := range element {
			if !slices.Equal(value.Dims(), batch[k].Dims()[1:]) {
				return nil, args.Invalid("cannot batch component %d: element 0 has shape %v, but element %d has shape %v",
					k, batch[k].Dims()[1:], row, value.Dims())
			}
			variant.Whole(value).CopyTo(batch[k], row*value.Len())
		}
	}
	return batch, nil
}
