package caffe2

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/caffe2/db"
	"github.com/weft/weft/caffe2/internal/arg"
	"github.com/weft/weft/caffe2/internal/codec"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const (
	saveOp, loadOp = "Save", "Load"
	// chunkMark separates a blob's name from the number of a chunk, in a database's keys.
	chunkMark        = "#%"
	defaultChunkSize = 1_000_000
)

// Serialize returns a blob's tensor or string as a BlobProto.
func (w *Workspace) Serialize(name string) ([]byte, error) {
	value, err := w.get(name)
	if err != nil {
		return nil, err
	}
	var data []byte
	err = codec.Encode(name, value, 0, func(p *caffe2pb.BlobProto) (err error) {
		data, err = proto.Marshal(p)
		return err
	})
	return data, status.Convert(err)
}

// Deserialize stores in a blob the value of a BlobProto, or of several that are its chunks, in any order.
func (w *Workspace) Deserialize(name string, chunks ...[]byte) error {
	var a codec.Assembler
	for _, data := range chunks {
		if err := addChunk(&a, data); err != nil {
			return status.Wrapf(err, "blob %q", name)
		}
	}
	value, err := a.Value()
	if err != nil {
		return status.Wrapf(err, "blob %q", name)
	}
	w.set(name, value)
	return nil
}

func addChunk(a *codec.Assembler, data []byte) error {
	var p caffe2pb.BlobProto
	if err := wire.Unmarshal(data, &p); err != nil {
		return err
	}
	return a.Add(&p)
}

func storageOperator(opType string) (implementation, bool) {
	switch opType {
	case saveOp:
		args := strings.Fields("db db_type absolute_path strip_prefix blob_name_overrides chunk_size")
		return implementation{run: save, usesWorkspace: true,
			schema: Schema{MinInputs: 1, MaxInputs: Unlimited, Args: args}}, true
	case loadOp:
		args := strings.Fields("db dbs db_type absolute_path add_prefix strip_prefix source_blob_names " +
			"load_all allow_incomplete")
		return implementation{run: load, usesWorkspace: true, schema: Schema{MaxOutputs: Unlimited, Args: args}}, true
	}
	return implementation{}, false
}

// openDB opens a database in the root folder. An absolute name must lie inside that.
func (w *Workspace) openDB(kind, name string, mode db.Mode) (db.DB, error) {
	switch {
	case w.root == "" || w.readOnly && mode != db.Read:
		return nil, status.Errorf(status.PermissionDenied, "database %q is out of reach; see caffe2.WithRootFolder", name)
	case name == "":
		return nil, status.Errorf(status.InvalidArgument, "it needs the argument db")
	case filepath.IsAbs(name):
		root, err := filepath.Abs(w.root)
		if err != nil {
			return nil, status.Convert(err)
		}
		if relative, err := filepath.Rel(root, name); err == nil {
			name = relative
		}
	}
	if !filepath.IsLocal(name) {
		return nil, status.Errorf(status.PermissionDenied, "database %q is outside the root folder", name)
	}
	folder, err := os.OpenRoot(w.root)
	if err != nil {
		return nil, status.Convert(err)
	}
	return db.OpenIn(folder, kind, name, mode)
}

// after returns what follows the first occurrence of a prefix, or all of name if there is none.
func after(name, prefix string) string {
	if _, rest, found := strings.Cut(name, prefix); found {
		return rest
	}
	return name
}

// save writes its inputs to a new database.
func save(ctx context.Context, c *Call) (err error) {
	args := arg.List(c.Def.GetArg())
	names := args.Texts("blob_name_overrides")
	if len(names) == 0 {
		for _, name := range c.Def.GetInput() {
			names = append(names, after(name, args.Text("strip_prefix", "")))
		}
	}
	if len(names) != len(c.Inputs) || len(setOf(names)) != len(names) {
		return status.Errorf(status.InvalidArgument, "its %d inputs need as many different names, but have %q",
			len(c.Inputs), names)
	}
	size := args.Int("chunk_size", -1)
	if size < 0 {
		size = defaultChunkSize
	}
	database, err := c.Workspace.openDB(args.Text("db_type", ""), args.Text("db", ""), db.New)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, database.Close()) }()
	tx, err := database.Begin()
	if err != nil {
		return err
	}
	for i, name := range names {
		if err := putBlob(ctx, tx, name, c.Inputs[i], size); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

func putBlob(ctx context.Context, tx db.Transaction, name string, value any, size int) error {
	chunk := 0
	return codec.Encode(name, value, size, func(p *caffe2pb.BlobProto) error {
		key := name
		if _, ok := value.(*tensor.Dense); ok {
			key, chunk = fmt.Sprint(name, chunkMark, chunk), chunk+1
		}
		data, err := proto.Marshal(p)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		return tx.Put(key, data)
	})
}

// load reads its outputs, or with "load_all" every blob, from databases. It stores nothing unless all of them are whole.
func load(ctx context.Context, c *Call) error {
	args := arg.List(c.Def.GetArg())
	sources, paths := args.Texts("source_blob_names"), args.Texts("dbs")
	if len(sources) == 0 {
		sources = c.Def.GetOutput()
	}
	if len(sources) != len(c.Outputs) {
		return status.Errorf(status.InvalidArgument, "it has %d source_blob_names for %d outputs", len(sources),
			len(c.Outputs))
	}
	if len(paths) == 0 {
		paths = []string{args.Text("db", "")}
	}
	l := loader{args: args, all: args.Bool("load_all", false), wanted: setOf(sources), found: map[string]*codec.Assembler{}}
	for _, path := range paths {
		if err := l.read(ctx, c.Workspace, path); err != nil {
			return status.Wrapf(err, "%s", path)
		}
	}
	values := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(l.found)) {
		var err error
		if values[name], err = l.found[name].Value(); err != nil {
			return status.Wrapf(err, "blob %q", name)
		}
	}
	for i, name := range sources {
		if c.Outputs[i] = values[name]; c.Outputs[i] == nil && !args.Bool("allow_incomplete", false) {
			return status.Errorf(status.NotFound, "there is no blob %q in %q", name, paths)
		}
	}
	if l.all {
		for name, value := range values {
			c.Workspace.set(name, value)
		}
	}
	return nil
}

type loader struct {
	args   arg.List
	all    bool
	wanted map[string]bool
	found  map[string]*codec.Assembler
}

func (l *loader) read(ctx context.Context, w *Workspace, path string) error {
	database, err := w.openDB(l.args.Text("db_type", ""), path, db.Read)
	if err != nil {
		return err
	}
	defer database.Close()
	for record, err := range db.Records(database) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		name, _, _ := strings.Cut(record.Key, chunkMark)
		name = l.args.Text("add_prefix", "") + after(name, l.args.Text("strip_prefix", ""))
		if !l.all && !l.wanted[name] {
			continue
		}
		if l.found[name] == nil {
			l.found[name] = &codec.Assembler{}
		}
		if err := addChunk(l.found[name], record.Value); err != nil {
			return status.Wrapf(err, "key %q", record.Key)
		}
	}
	return nil
}
