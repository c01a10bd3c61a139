package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Reader reads the tensors of one checkpoint. It is safe for concurrent use.
type Reader struct {
	system  files.System
	prefix  string
	tensors map[string]*stored

	mu   sync.Mutex
	open map[string]*source // nil once closed
}

// stored is what a checkpoint has of one tensor.
type stored struct {
	dtype tensor.DType
	dims  []int
	parts []part
}

// A part is one box of a tensor, and the way to read it.
type part struct {
	box  Slice
	read func(context.Context) (*tensor.Dense, error)
}

// A source is an open file.
type source struct {
	io.ReaderAt
	io.Closer
	size int64
}

func damaged(format string, a ...any) error { return status.Errorf(status.DataLoss, format, a...) }

// Open reads the list of tensors in the bundle with the given prefix or, if there is none, in the version 1 files that
// prefix names as a pattern. It returns NotFound if there is neither. The caller must close the Reader.
//
// A tensor is read straight into its own memory if its file is an [io.ReaderAt]. Any other file, such as one in a zip
// archive, is held in memory until the Reader is closed.
func Open(system files.System, prefix string) (*Reader, error) {
	r := &Reader{system: system, prefix: prefix, tensors: map[string]*stored{}, open: map[string]*source{}}
	err := r.listBundle()
	if errors.Is(err, fs.ErrNotExist) {
		err = r.listV1()
	}
	if err != nil {
		return nil, status.Wrapf(errors.Join(err, r.Close()), "checkpoint %s", prefix)
	}
	return r, nil
}

// Close releases the files. Tensors that have been read stay valid.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var errs []error
	for _, s := range r.open {
		errs = append(errs, s.Close())
	}
	r.open = nil
	return errors.Join(errs...)
}

// source returns a file, which it opens on first use.
func (r *Reader) source(name string) (s *source, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open == nil {
		return nil, status.Errorf(status.FailedPrecondition, "the reader is closed")
	}
	if s = r.open[name]; s == nil {
		if s, err = openSource(r.system, name); err == nil {
			r.open[name] = s
		}
	}
	return s, err
}

func openSource(system files.System, name string) (*source, error) {
	f, err := system.Open(name)
	if err != nil {
		return nil, status.Convert(err)
	}
	if at, ok := f.(io.ReaderAt); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return &source{at, f, info.Size()}, nil
		}
	}
	_ = f.Close() // Nothing was read or written.
	data, err := files.ReadFile(system, name)
	return &source{bytes.NewReader(data), io.NopCloser(nil), int64(len(data))}, err
}

// explain adds to the error for a file that cannot be parsed what the file really is, where that is known.
func (s *source) explain(name string, err error) error {
	const pointer = "version https://git-lfs"
	start := make([]byte, len(pointer))
	if n, _ := s.ReadAt(start, 0); string(start[:n]) == pointer {
		return damaged("%s is a Git LFS pointer, not the data; fetch it with `git lfs pull`", name)
	}
	return status.Wrapf(err, "%s", name)
}

func newStored(dtype tfpb.DataType, shape *tfpb.TensorShapeProto) (*stored, error) {
	s, err := tensor.ShapeFromProto(shape)
	if d := tensor.DType(dtype); err != nil || s.Len() < 0 || !d.IsValid() || d.IsRef() {
		return nil, damaged("its dtype or shape is not valid")
	}
	return &stored{dtype: tensor.DType(dtype), dims: s.Dims()}, nil
}

// Names returns the names of the tensors, sorted.
func (r *Reader) Names() []string { return slices.Sorted(maps.Keys(r.tensors)) }

// Spec returns the dtype and shape of a tensor, and whether there is one of that name.
func (r *Reader) Spec(name string) (tensor.Spec, bool) {
	t := r.tensors[name]
	if t == nil {
		return tensor.Spec{}, false
	}
	return tensor.Spec{DType: t.dtype, Shape: tensor.ShapeOf(t.dims...)}, true
}

// Read returns a tensor, which belongs to the caller. It returns NotFound for an unknown name. Variants are left as
// [tensor.Encoded], which kernels accept.
func (r *Reader) Read(ctx context.Context, name string) (*tensor.Dense, error) {
	return r.ReadSlice(ctx, name, nil)
}

// ReadSlice is [Reader.Read] for a box of a tensor, however the tensor was sliced when it was saved.
func (r *Reader) ReadSlice(ctx context.Context, name string, box Slice) (*tensor.Dense, error) {
	t := r.tensors[name]
	if t == nil {
		return nil, status.Errorf(status.NotFound, "checkpoint %s has no tensor %q%s",
			r.prefix, name, suggest.Hint(name, maps.Keys(r.tensors)))
	}
	value, err := t.read(ctx, box)
	return value, status.Wrapf(err, "tensor %q of checkpoint %s", name, r.prefix)
}

func (t *stored) read(ctx context.Context, box Slice) (*tensor.Dense, error) {
	if len(box) == 0 {
		box = whole(t.dims)
	}
	if err := box.check(); err != nil {
		return nil, err
	}
	if !slices.Equal(box.sizes(), t.dims) {
		return nil, status.Errorf(status.InvalidArgument, "it has shape %v, but the slice is of one with shape %v",
			t.dims, box.sizes())
	}
	var needed []part
	missing := box.count()
	for _, p := range t.parts {
		if n := box.intersect(p.box).count(); n > 0 {
			if needed, missing = append(needed, p), missing-n; missing < 0 {
				return nil, damaged("its slices overlap")
			}
		}
	}
	if missing > 0 {
		return nil, status.Errorf(status.InvalidArgument, "its slices lack %d of the elements asked for", missing)
	}
	if len(needed) == 1 && needed[0].box.count() == box.count() {
		return needed[0].read(ctx)
	}
	out, err := tensor.New(t.dtype, box.Dims()...)
	if err != nil {
		return nil, err
	}
	for _, p := range needed {
		value, err := p.read(ctx)
		if err != nil {
			return nil, err
		}
		copyOverlap(out, box, value, p.box)
	}
	return out, nil
}

func isTensorName(key string) bool { return key != "" && !strings.HasPrefix(key, slicePrefix) }
