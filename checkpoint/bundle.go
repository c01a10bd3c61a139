package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/sstable"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// formatVersion is the number that both formats carry in their headers.
const formatVersion = 1

func indexName(prefix string) string { return prefix + ".index" }

func shardName(prefix string, shard, shards int32) string {
	return fmt.Sprintf("%s.data-%05d-of-%05d", prefix, shard, shards)
}

// An index is the table of a bundle. A tensor stored as slices has an entry that lists them, and one for each.
type index struct {
	header  *tfpb.BundleHeaderProto
	entries map[string]*tfpb.BundleEntryProto
	pending bool // it was read before its installation was complete
}

func newIndex() *index {
	return &index{
		header:  &tfpb.BundleHeaderProto{Version: &tfpb.VersionDef{Producer: formatVersion}},
		entries: map[string]*tfpb.BundleEntryProto{},
	}
}

func checkVersion(v *tfpb.VersionDef) error {
	if v.GetMinConsumer() > formatVersion || slices.Contains(v.GetBadConsumers(), formatVersion) {
		return status.Errorf(status.InvalidArgument, "it has format version %d, and cannot be read as version %d",
			v.GetProducer(), formatVersion)
	}
	return nil
}

func unmarshal(data []byte, m proto.Message) error {
	if err := wire.Admit(data, m); err != nil {
		return err
	}
	if err := proto.Unmarshal(data, m); err != nil {
		return damaged("a record cannot be parsed: %w", err)
	}
	return nil
}

func readIndex(system files.System, prefix string) (*index, error) {
	x, name := newIndex(), indexName(prefix)
	if x.pending = hasPendingIndex(system, prefix); x.pending {
		name += pending
	}
	file, err := openSource(system, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	table, err := sstable.Open(file, file.size)
	if err == nil {
		err = table.Scan(func(key string, value []byte) error {
			if key == "" {
				return unmarshal(value, x.header)
			}
			x.entries[key] = new(tfpb.BundleEntryProto)
			return unmarshal(value, x.entries[key])
		})
	}
	if err != nil {
		return nil, file.explain(name, err)
	}
	for key, entry := range x.entries {
		if entry.GetShardId() < 0 || entry.GetShardId() >= x.header.GetNumShards() {
			return nil, damaged("%q is in shard %d of %d", key, entry.GetShardId(), x.header.GetNumShards())
		}
	}
	return x, checkVersion(x.header.GetVersion())
}

// add lists an entry. Only the entries that list a tensor's slices may repeat, and their lists are joined.
func (x *index) add(key string, entry *tfpb.BundleEntryProto) error {
	old := x.entries[key]
	switch {
	case old == nil:
		x.entries[key] = entry
	case len(old.GetSlices()) == 0 || len(entry.GetSlices()) == 0:
		return status.Errorf(status.InvalidArgument, "%q is saved twice", key)
	case old.GetDtype() != entry.GetDtype() || !proto.Equal(old.GetShape(), entry.GetShape()):
		return status.Errorf(status.InvalidArgument, "the slices of %q disagree on its dtype or shape", key)
	default:
		old.Slices = append(old.Slices, entry.GetSlices()...)
	}
	return nil
}

// draft writes the index, and leaves it to be committed.
func (x *index) draft(system files.System, name string) (*files.Draft, error) {
	records := make(map[string][]byte, len(x.entries)+1)
	var err error
	if records[""], err = proto.Marshal(x.header); err != nil {
		return nil, err
	}
	for key, entry := range x.entries {
		if records[key], err = proto.Marshal(entry); err != nil {
			return nil, err
		}
	}
	return draftTable(system, name, records)
}

func draftTable(system files.System, name string, records map[string][]byte) (*files.Draft, error) {
	d, err := files.NewDraft(system, name)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(sstable.Write(d, records), d.Sync()); err != nil {
		return nil, status.Convert(cmp.Or(err, d.Close()))
	}
	return d, nil
}

func (r *Reader) listBundle() error {
	x, err := readIndex(r.system, r.prefix)
	if err != nil {
		return err
	}
	for name, entry := range x.entries {
		if isTensorName(name) {
			if r.tensors[name], err = r.listEntry(x, name, entry); err != nil {
				return status.Wrapf(err, "tensor %q", name)
			}
		}
	}
	return nil
}

func (r *Reader) listEntry(x *index, name string, entry *tfpb.BundleEntryProto) (*stored, error) {
	t, err := newStored(entry.GetDtype(), entry.GetShape())
	if err != nil {
		return nil, err
	}
	add := func(box Slice, entry *tfpb.BundleEntryProto) {
		t.parts = append(t.parts, part{box, func(ctx context.Context) (*tensor.Dense, error) {
			return r.readEntry(ctx, x, entry, t.dtype, box.Dims())
		}})
	}
	if len(entry.GetSlices()) == 0 {
		add(whole(t.dims), entry)
	}
	for _, p := range entry.GetSlices() {
		box, err := sliceFromProto(p, t.dims)
		if err != nil {
			return nil, err
		}
		data := x.entries[box.key(name)]
		if data == nil {
			return nil, damaged("one of its slices is not in the index")
		}
		add(box, data)
	}
	return t, nil
}

func (r *Reader) readEntry(ctx context.Context, x *index, entry *tfpb.BundleEntryProto,
	dtype tensor.DType, dims []int,
) (*tensor.Dense, error) {
	name := x.shardFile(r.system, r.prefix, entry.GetShardId())
	file, err := r.source(name)
	if err != nil {
		return nil, err
	}
	offset, size := entry.GetOffset(), entry.GetSize()
	if offset < 0 || size < 0 || size > file.size-offset {
		return nil, file.explain(name, damaged("the file has %d bytes, too few for %d at offset %d",
			file.size, size, offset))
	}
	d := &decoder{ctx: ctx, r: io.NewSectionReader(file, offset, size), left: size, order: byteOrder(x.header)}
	if !dtype.IsPlain() {
		d.r = bufio.NewReader(d.r)
	}
	t, err := d.tensor(dtype, dims)
	if err == nil && (d.left != 0 || d.sum.Masked() != entry.GetCrc32C()) {
		err = damaged("its data does not match its checksum")
	}
	if err != nil {
		return nil, file.explain(name, err)
	}
	return t, nil
}

// Merge makes one bundle of several, whose data files it moves and whose indexes it removes. The bundles may hold
// different slices of one tensor, but not the same tensor twice.
func Merge(ctx context.Context, system files.System, prefix string, from ...string) error {
	return status.Wrapf(merge(ctx, system, prefix, from), "merging into checkpoint %s", prefix)
}

func merge(ctx context.Context, system files.System, prefix string, from []string) error {
	if len(from) == 0 {
		return status.Errorf(status.InvalidArgument, "there are no bundles to merge")
	}
	merged := newIndex()
	var shards []stager
	var copied []string
	for i, source := range from {
		x, err := readIndex(system, source)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if i > 0 && x.header.GetEndianness() != merged.header.GetEndianness() {
			return status.Errorf(status.InvalidArgument, "%s has another byte order than %s", source, from[0])
		}
		merged.header.Endianness = x.header.GetEndianness()
		for key, entry := range x.entries {
			entry.ShardId += int32(len(shards))
			if err := merged.add(key, entry); err != nil {
				return err
			}
		}
		for shard := range x.header.GetNumShards() {
			// Nothing moves until all are known to be there.
			name := x.shardFile(system, source, shard)
			f, err := system.Open(name)
			if err != nil {
				return err
			}
			_ = f.Close() // Nothing was read or written.
			if source != prefix {
				shards = append(shards, moveShard(system, name))
				continue
			}
			// The old checkpoint needs its shards until the new one is in place.
			name = strings.TrimSuffix(name, pending)
			shards, copied = append(shards, copyShard(system, name)), append(copied, name)
		}
	}
	if err := install(system, prefix, merged, shards...); err != nil {
		return err
	}
	if len(copied) < len(shards) { // Otherwise the new shards have taken their names.
		for _, name := range copied {
			_ = system.Remove(name) // The merged bundle is complete either way.
		}
	}
	for _, source := range from {
		if source != prefix {
			_ = system.Remove(indexName(source)) // The merged bundle is complete either way.
		}
	}
	return nil
}
