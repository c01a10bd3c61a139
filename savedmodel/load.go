package savedmodel

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/weft/weft/checkpoint"
	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/sniff"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// The layout of a SavedModel's folder.
const (
	binaryFile     = "saved_model.pb"
	textFile       = "saved_model.pbtxt"
	assetsFolder   = "assets"
	variablePrefix = "variables/variables"
)

// mountPoint is the name by which a model's operations know a folder that is not one of the machine's.
const mountPoint = "savedmodel:"

// Load reads the SavedModel at the root of fsys, which may be embedded or a zip archive, restores its variables and
// runs its initialiser. The model may read fsys until it is closed. Whether a link can lead out of the folder is up to
// fsys: [os.DirFS] follows them, and [LoadDir] does not.
func Load(ctx context.Context, fsys fs.FS, options ...Option) (*Model, error) {
	if fsys == nil {
		return nil, invalid("the file system is nil")
	}
	c := newConfig(options)
	system := files.Mount(mountPoint, fsys)
	if c.files != nil {
		system = files.Routes{mountPoint: system, "": c.files}
	}
	c.files = system
	return load(ctx, mountPoint, c)
}

// LoadDir is [Load] for a folder of the machine.
func LoadDir(ctx context.Context, dir string, options ...Option) (*Model, error) {
	c := newConfig(options)
	root, err := c.confine(dir)
	if err != nil {
		return nil, err
	}
	m, err := load(ctx, root, c)
	if err != nil {
		return nil, status.Wrapf(cmp.Or(explainFile(dir), err), "%s", dir)
	}
	return m, nil
}

// confine makes a folder of the machine all that the model can read, unless it was given more. It returns the folder's
// name in the model's file system.
func (c *config) confine(dir string) (string, error) {
	root, err := filepath.Abs(dir)
	if c.files == nil {
		c.files = files.ReadOnly(files.Dir(root))
	}
	return filepath.ToSlash(root), status.Convert(err)
}

func load(ctx context.Context, root string, c *config) (*Model, error) {
	meta, err := readSavedModel(c.files, root, c.tags)
	if err != nil {
		return nil, err
	}
	d, err := define(ctx, meta, root, c)
	if err != nil {
		return nil, err
	}
	// A model without variables may have a saver and no checkpoint.
	if prefix := path.Join(root, variablePrefix); exists(c.files, prefix+".index") {
		d.checkpoint = prefix
	}
	m, err := d.start(ctx)
	if err != nil {
		return nil, cmp.Or(explainPointers(c.files, root), err)
	}
	return m, nil
}

func readSavedModel(system files.System, root string, tags []string) (*metaGraph, error) {
	for _, name := range []string{binaryFile, textFile} {
		data, err := files.ReadFile(system, path.Join(root, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, status.Convert(err)
		}
		if err := sniff.Foreign(name, data); err != nil {
			return nil, err
		}
		meta, err := parseSavedModel(data, name == textFile, tags)
		return meta, status.Wrapf(err, "%s", name)
	}
	return nil, explainFolder(system, root)
}

func exists(system files.System, name string) bool {
	f, err := system.Open(name)
	if err == nil {
		_ = f.Close() // Nothing was read or written.
	}
	return !errors.Is(err, fs.ErrNotExist)
}

// LoadMetaGraph loads what a TensorFlow 1 Saver wrote: the binary or text MetaGraphDef in file, and the variables of
// the checkpoint with the given prefix, which must be in the same folder. An empty prefix means file without its
// ".meta", or else the folder's latest checkpoint.
func LoadMetaGraph(ctx context.Context, file, prefix string, options ...Option) (*Model, error) {
	m, err := loadMetaGraph(ctx, file, prefix, newConfig(options))
	return m, status.Wrapf(err, "%s", file)
}

func loadMetaGraph(ctx context.Context, file, prefix string, c *config) (*Model, error) {
	root, err := c.confine(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	file = path.Join(root, filepath.Base(file))
	meta, err := readMetaGraph(c.files, file)
	if err != nil {
		return nil, err
	}
	d, err := define(ctx, meta, root, c)
	if err != nil {
		return nil, err
	}
	switch own := file[:len(file)-len(path.Ext(file))]; {
	case prefix != "":
		prefix, err = filepath.Abs(prefix)
		if d.checkpoint = filepath.ToSlash(prefix); hasShards(c.files, d.checkpoint) {
			d.checkpoint += shardPattern
		}
	case meta.def.GetSaverDef().GetRestoreOpName() == "":
	case exists(c.files, own+".index") || own != file && exists(c.files, own):
		d.checkpoint = own
	case hasShards(c.files, own):
		d.checkpoint = own + shardPattern
	default:
		d.checkpoint, err = checkpoint.Latest(c.files, root)
	}
	if err != nil {
		return nil, status.Wrapf(err, "finding the checkpoint")
	}
	return d.start(ctx)
}

// shardPattern follows the prefix in the files of a sharded version 1 checkpoint.
const shardPattern = "-?????-of-?????"

func hasShards(system files.System, prefix string) bool {
	names, _ := files.Glob(system, prefix+shardPattern) // What cannot be listed is looked for in other ways.
	return len(names) > 0
}

func readMetaGraph(system files.System, file string) (*metaGraph, error) {
	data, err := files.ReadFile(system, file)
	if err = cmp.Or(status.Convert(err), sniff.Foreign(path.Base(file), data)); err != nil {
		return nil, err
	}
	if !wire.IsText(data) {
		return parseMetaGraph(data)
	}
	def := new(tfpb.MetaGraphDef)
	if err := wire.UnmarshalText(data, def); err != nil {
		return nil, err
	}
	return wholeMetaGraph(def), nil
}

// New returns a model that calls the given signatures of a graph which needs no checkpoint, such as a frozen one. Each
// port needs only a Name and a Tensor.
func New(ctx context.Context, g *graph.Graph, signatures []*Signature, options ...Option) (*Model, error) {
	if g == nil {
		return nil, invalid("the graph is nil")
	}
	defs, err := signatureDefs(g, signatures)
	if err != nil {
		return nil, err
	}
	d := &definition{config: newConfig(options), meta: &metaGraph{def: &tfpb.MetaGraphDef{SignatureDef: defs}}}
	d.graph = g
	for _, s := range signatures {
		d.signatures.Store(s.Key, s.completed())
	}
	return d.start(ctx)
}
