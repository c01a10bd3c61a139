package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weft/weft/files"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Write saves tensors as a bundle with one shard. See [Writer.Commit] for what a crash leaves.
func Write(ctx context.Context, system files.System, prefix string, tensors map[string]*tensor.Dense) error {
	w, err := Create(system, prefix)
	if err != nil {
		return err
	}
	defer w.Close()
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		if err := w.Add(ctx, name, tensors[name]); err != nil {
			return err
		}
	}
	return w.Commit()
}

// A Writer writes a checkpoint, a tensor at a time. Its first error is final: every later call returns it.
type Writer struct {
	prefix string
	format format
	err    error
}

// A format is the part of writing that depends on the version.
type format interface {
	add(ctx context.Context, name string, box Slice, t *tensor.Dense) error
	commit() error
	Close() error
}

// Create starts a bundle with one shard, and makes its folder if that is missing. The caller must close the Writer.
func Create(system files.System, prefix string) (*Writer, error) {
	data, err := files.NewDraft(system, shardName(prefix, 0, 1)+pending)
	if err != nil {
		return nil, status.Wrapf(err, "checkpoint %s", prefix)
	}
	b := &bundleWriter{system: system, prefix: prefix, data: data, buffer: bufio.NewWriterSize(data, 64<<10), index: newIndex()}
	return &Writer{prefix: prefix, format: b}, nil
}

// Add writes a tensor under a name that is new and not empty. It does not keep t.
func (w *Writer) Add(ctx context.Context, name string, t *tensor.Dense) error {
	return w.AddSlice(ctx, name, nil, t)
}

// AddSlice writes t as one box of the named tensor. The boxes of a tensor must not overlap.
func (w *Writer) AddSlice(ctx context.Context, name string, box Slice, t *tensor.Dense) error {
	if w.err == nil {
		w.err = status.Wrapf(w.add(ctx, name, box, t), "tensor %q of checkpoint %s", name, w.prefix)
	}
	return w.err
}

func (w *Writer) add(ctx context.Context, name string, box Slice, t *tensor.Dense) error {
	if !isTensorName(name) || t == nil {
		return status.Errorf(status.InvalidArgument,
			"it needs a value, and a name that is not empty and does not start with NUL")
	}
	if len(box) == 0 {
		box = whole(t.Dims())
	}
	if err := box.check(); err != nil {
		return err
	}
	if !slices.Equal(box.Dims(), t.Dims()) {
		return status.Errorf(status.InvalidArgument, "the slice has shape %v, but its value has shape %v",
			box.Dims(), t.Dims())
	}
	return w.format.add(ctx, name, box, t)
}

// Commit replaces any checkpoint of the same name. Wherever a full disk or a kill stops it, [Open] reads the old
// checkpoint or the new one, whole.
func (w *Writer) Commit() error {
	if w.err != nil {
		return w.err
	}
	err := w.format.commit()
	return status.Wrapf(cmp.Or(err, w.Close()), "checkpoint %s", w.prefix)
}

// Close discards the checkpoint unless it has been committed.
func (w *Writer) Close() error {
	w.err = cmp.Or(w.err, status.Errorf(status.FailedPrecondition, "the writer of checkpoint %s is closed", w.prefix))
	return w.format.Close()
}

type bundleWriter struct {
	system files.System
	prefix string
	data   *files.Draft
	buffer *bufio.Writer
	offset int64
	index  *index
}

func (b *bundleWriter) add(ctx context.Context, name string, box Slice, t *tensor.Dense) error {
	dtype := tfpb.DataType(t.DType())
	if !box.isWhole() {
		listing := &tfpb.BundleEntryProto{
			Dtype: dtype, Shape: tensor.ShapeOf(box.sizes()...).Proto(), Slices: []*tfpb.TensorSliceProto{box.proto()},
		}
		if err := b.index.add(name, listing); err != nil {
			return err
		}
		name = box.key(name)
	}
	e := &encoder{ctx: ctx, w: b.buffer}
	if err := e.tensor(t); err != nil {
		return err
	}
	entry := &tfpb.BundleEntryProto{Dtype: dtype, Shape: t.Shape().Proto(), Offset: b.offset, Size: e.size, Crc32C: e.sum.Masked()}
	b.offset += e.size
	return b.index.add(name, entry)
}

func (b *bundleWriter) commit() error {
	if err := b.buffer.Flush(); err != nil {
		return err
	}
	if err := b.data.Sync(); err != nil { // The slow part need not hold up other writers.
		return err
	}
	return install(b.system, b.prefix, b.index, func(string) error { return b.data.Commit() })
}

func (b *bundleWriter) Close() error { return b.data.Close() }
