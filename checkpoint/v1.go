package checkpoint

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/sstable"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A version 1 file is one table. The empty key lists the tensors, and each slice's key leads to its elements.

func (r *Reader) listV1() error {
	names, err := files.Glob(r.system, r.prefix)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return status.Errorf(status.NotFound, "there is no file %s, and none that matches the name itself",
			indexName(r.prefix))
	}
	for _, name := range names {
		if at := max(strings.LastIndex(name, ".index"), strings.LastIndex(name, ".data-")); at > 0 {
			if found, _ := files.Glob(r.system, indexName(name[:at])); len(found) > 0 {
				return damaged("that is one file of a bundle; name the bundle by its prefix, %s", name[:at])
			}
		}
		file, err := r.source(name)
		if err != nil {
			return err
		}
		if err := r.listV1File(file); err != nil {
			return file.explain(name, err)
		}
	}
	return nil
}

func readV1Record(table *sstable.Reader, key string) (*tfpb.SavedTensorSlices, error) {
	data, err := table.Get(key)
	if err != nil {
		return nil, err
	}
	if data == nil {
		return nil, damaged("the file lacks a record")
	}
	record := new(tfpb.SavedTensorSlices)
	return record, unmarshal(data, record)
}

func (r *Reader) listV1File(file *source) error {
	table, err := sstable.Open(file, file.size)
	if err != nil {
		return err
	}
	record, err := readV1Record(table, "")
	if err != nil {
		return err
	}
	for _, meta := range record.GetMeta().GetTensor() {
		if err := r.listV1Tensor(table, meta); err != nil {
			return status.Wrapf(err, "tensor %q", meta.GetName())
		}
	}
	return checkVersion(record.GetMeta().GetVersions())
}

func (r *Reader) listV1Tensor(table *sstable.Reader, meta *tfpb.SavedSliceMeta) error {
	listed, err := newStored(meta.GetType(), meta.GetShape())
	if err != nil {
		return err
	}
	t := cmp.Or(r.tensors[meta.GetName()], listed)
	if t.dtype != listed.dtype || !slices.Equal(t.dims, listed.dims) {
		return damaged("its slices disagree on its dtype or shape")
	}
	r.tensors[meta.GetName()] = t
	for _, p := range meta.GetSlice() {
		box, err := sliceFromProto(p, t.dims)
		if err != nil {
			return err
		}
		t.parts = append(t.parts, part{box, func(ctx context.Context) (*tensor.Dense, error) {
			record, err := readV1Record(table, box.key(meta.GetName()))
			if err = cmp.Or(ctx.Err(), err); err != nil {
				return nil, err
			}
			return decodeV1(record.GetData().GetData(), t.dtype, box)
		}})
	}
	return nil
}

// decodeV1 reads a slice's elements, which are listed without their dtype and shape.
func decodeV1(p *tfpb.TensorProto, dtype tensor.DType, box Slice) (*tensor.Dense, error) {
	n := len(p.GetFloatVal()) + len(p.GetDoubleVal()) + len(p.GetIntVal()) + len(p.GetInt64Val()) + len(p.GetHalfVal()) +
		len(p.GetUint32Val()) + len(p.GetUint64Val()) + len(p.GetBoolVal()) + len(p.GetStringVal()) +
		len(p.GetScomplexVal())/2 + len(p.GetDcomplexVal())/2
	if p == nil || n != box.count() {
		return nil, damaged("a slice of shape %v has %d elements", box.Dims(), n)
	}
	p.Dtype, p.TensorShape = tfpb.DataType(dtype), tensor.ShapeOf(box.Dims()...).Proto()
	return tensor.FromProto(p)
}

// CreateV1 starts a checkpoint in the version 1 format, for readers that know no other. All of it is held in memory
// until it is committed, and a slice must be under 2 GB. The caller must close the Writer.
func CreateV1(system files.System, name string) *Writer {
	return &Writer{prefix: name, format: &v1Writer{
		system: system, name: name, listed: map[string]*tfpb.SavedSliceMeta{}, records: map[string][]byte{},
	}}
}

type v1Writer struct {
	system  files.System
	name    string
	tensors []*tfpb.SavedSliceMeta
	listed  map[string]*tfpb.SavedSliceMeta
	records map[string][]byte
}

func (w *v1Writer) add(ctx context.Context, name string, box Slice, t *tensor.Dense) (err error) {
	if dtype := t.DType(); dtype > tensor.Float16 && dtype != tensor.Uint32 && dtype != tensor.Uint64 {
		return errUnstorable(dtype)
	}
	if err := cmp.Or(ctx.Err(), budget.Admit(t.Len(), 3*max(t.DType().Size(), 4))); err != nil {
		return err
	}
	dtype, shape, key := tfpb.DataType(t.DType()), tensor.ShapeOf(box.sizes()...).Proto(), box.key(name)
	meta := w.listed[name]
	if meta == nil {
		meta = &tfpb.SavedSliceMeta{Name: name, Shape: shape, Type: dtype}
		w.listed[name], w.tensors = meta, append(w.tensors, meta)
	}
	if meta.GetType() != dtype || !proto.Equal(meta.GetShape(), shape) || w.records[key] != nil {
		return status.Errorf(status.InvalidArgument, "it is saved twice, or its slices disagree on its dtype or shape")
	}
	meta.Slice = append(meta.Slice, box.proto())
	elements := t.ListProto()
	elements.Dtype, elements.TensorShape = 0, nil
	w.records[key], err = proto.Marshal(&tfpb.SavedTensorSlices{Data: &tfpb.SavedSlice{Name: name, Slice: box.proto(),
		Data: elements}})
	if len(w.records[key]) > math.MaxInt32 {
		return status.Errorf(status.InvalidArgument, "a version 1 checkpoint cannot hold a slice of over 2 GB")
	}
	return err
}

func (w *v1Writer) commit() (err error) {
	meta := &tfpb.SavedTensorSliceMeta{Tensor: w.tensors, Versions: &tfpb.VersionDef{Producer: formatVersion}}
	if w.records[""], err = proto.Marshal(&tfpb.SavedTensorSlices{Meta: meta}); err != nil {
		return err
	}
	d, err := draftTable(w.system, w.name, w.records)
	if err != nil {
		return err
	}
	return d.Commit()
}

func (w *v1Writer) Close() error {
	w.records = nil
	return nil
}
