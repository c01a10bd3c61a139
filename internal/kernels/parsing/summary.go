package parsing

import (
	"math"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// addSummaries lists the ops that give a serialized Summary, which TensorFlow 1 training graphs fetch beside the loss.
func addSummaries(t table.Table) {
	t.Add("MergeSummary", table.Plain(mergeSummary))
	t.Add("TensorSummaryV2", table.Plain(tensorSummary))
	addNumberSummaries[float32](t)
	addNumberSummaries[float64](t)
	addNumberSummaries[int32](t)
	addNumberSummaries[int64](t)
}

func addNumberSummaries[T num.Real](all table.Table) {
	t := table.Of[T](all)
	t.Add("ScalarSummary", table.Plain(scalarSummary[T]))
	t.Add("HistogramSummary", table.Plain(histogramSummary[T]))
}

// setSummary serializes values, whose metadata it takes. Go would write that before the oneof that precedes it, and
// TensorFlow does not.
func setSummary(c *kernel.Call, values ...*tfpb.Summary_Value) error {
	var data []byte
	for _, value := range values {
		last := &tfpb.Summary_Value{Metadata: value.Metadata}
		value.Metadata = nil
		record, err := proto.Marshal(value)
		if err == nil {
			record, err = proto.MarshalOptions{}.MarshalAppend(record, last)
		}
		if err != nil {
			return args.Invalid("cannot serialize the summary: %v", err)
		}
		data = protowire.AppendBytes(protowire.AppendTag(data, 1, protowire.BytesType), record)
	}
	return kernel.SetScalar(c, 0, string(data))
}

// scalarSummary pairs each tag with a value.
func scalarSummary[T num.Real](c *kernel.Call) error {
	if err := args.Dims(c.In(1), "values", c.In(0).Dims()...); err != nil {
		return err
	}
	var values []*tfpb.Summary_Value
	for i, tag := range kernel.In[string](c, 0) {
		value := &tfpb.Summary_Value_SimpleValue{SimpleValue: float32(kernel.In[T](c, 1)[i])}
		values = append(values, &tfpb.Summary_Value{Tag: tag, Value: value})
	}
	return setSummary(c, values...)
}

// bucketLimits grow by a tenth from 1e-12 to 1e20, on both sides of zero.
var bucketLimits = sync.OnceValue(func() []float64 {
	var positive []float64
	for limit := 1e-12; limit < 1e20; limit *= 1.1 {
		positive = append(positive, limit)
	}
	positive = append(positive, math.MaxFloat64)
	var limits []float64
	for _, limit := range slices.Backward(positive) {
		limits = append(limits, -limit)
	}
	return append(append(limits, 0), positive...)
})

// histogramSummary counts finite values in buckets, and writes each run of empty buckets as one.
func histogramSummary[T num.Real](c *kernel.Call) error {
	tag, err := args.Scalar[string](c.In(0), "tag")
	if err != nil {
		return err
	}
	limits := bucketLimits()
	h, counts := &tfpb.HistogramProto{Min: math.MaxFloat64, Max: -math.MaxFloat64}, make([]float64, len(limits))
	for _, element := range kernel.In[T](c, 1) {
		v := float64(element)
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return args.Invalid("the values of histogram %q include %v", tag, v)
		}
		bucket, onLimit := slices.BinarySearch(limits, v)
		if onLimit {
			bucket = min(bucket+1, len(limits)-1)
		}
		counts[bucket]++
		h.Min, h.Max, h.Num, h.Sum, h.SumSquares = min(h.Min, v), max(h.Max, v), h.Num+1, h.Sum+v, h.SumSquares+v*v
	}
	for i, count := range counts {
		if count > 0 || i+1 == len(counts) || counts[i+1] > 0 {
			h.BucketLimit, h.Bucket = append(h.BucketLimit, limits[i]), append(h.Bucket, count)
		}
	}
	return setSummary(c, &tfpb.Summary_Value{Tag: tag, Value: &tfpb.Summary_Value_Histo{Histo: h}})
}

// tensorSummary wraps a whole tensor, with metadata that tells TensorBoard how to show it.
func tensorSummary(c *kernel.Call) error {
	tag, err := args.Scalar[string](c.In(0), "tag")
	if err != nil {
		return err
	}
	serialized, err := args.Scalar[string](c.In(2), "serialized_summary_metadata")
	if err != nil {
		return err
	}
	metadata := new(tfpb.SummaryMetadata)
	if err := wire.Unmarshal([]byte(serialized), metadata); err != nil {
		return err
	}
	return setSummary(c, &tfpb.Summary_Value{Tag: tag, Metadata: metadata, Value: &tfpb.Summary_Value_Tensor{Tensor: c.In(1).Proto()}})
}

// mergeSummary joins summaries whose tags all differ.
func mergeSummary(c *kernel.Call) error {
	var values []*tfpb.Summary_Value
	seen := map[string]bool{}
	for i := range c.NumIn() {
		for _, serialized := range tensor.MustData[string](c.In(i)) {
			summary := new(tfpb.Summary)
			if err := wire.Unmarshal([]byte(serialized), summary); err != nil {
				return err
			}
			for _, value := range summary.GetValue() {
				if seen[value.GetTag()] {
					return args.Invalid("two summaries have the tag %q", value.GetTag())
				}
				seen[value.GetTag()], values = value.GetTag() != "", append(values, value)
			}
		}
	}
	return setSummary(c, values...)
}
