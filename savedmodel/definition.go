package savedmodel

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// The keys under which a meta graph records its initialiser, newest first, and its assets.
const (
	initSignature        = "__saved_model_init_op"
	mainOpCollection     = "saved_model_main_op"
	legacyInitCollection = "legacy_init_op"
	assetsCollection     = "saved_model_assets"
	trainSignature       = "__saved_model_train_op"
)

// A definition is all of a model but its state. Replicas share one.
type definition struct {
	*config
	meta       *metaGraph
	checkpoint string // a prefix, or "" if there is nothing to restore
	assets     []Asset
	init       *graph.Operation // or nil

	signatures sync.Map // key → *Signature
	objects    objects
}

// An Asset is a file that is saved with a model, such as a vocabulary.
type Asset struct {
	// Tensor is the scalar string that is fed the file's path.
	Tensor graph.Tensor
	// Name is the file's name within the folder "assets".
	Name string
	// Path is where the file is now.
	Path string
}

// define imports a meta graph, and finds its assets and its initialiser.
func define(ctx context.Context, meta *metaGraph, root string, c *config) (d *definition, err error) {
	if c.graph == nil {
		c.graph = graph.New()
	}
	if err := meta.importInto(ctx, c.graph); err != nil {
		return nil, err
	}
	d = &definition{config: c, meta: meta}
	if d.assets, err = d.findAssets(root); err != nil {
		return nil, err
	}
	d.init, err = d.findInit()
	return d, status.Wrapf(err, "the model's initialiser")
}

func (d *definition) findAssets(root string) ([]Asset, error) {
	defs := d.meta.def.GetAssetFileDef()
	if len(defs) == 0 {
		for _, packed := range d.meta.def.GetCollectionDef()[assetsCollection].GetAnyList().GetValue() {
			def := new(tfpb.AssetFileDef)
			if err := wire.Unmarshal(packed.GetValue(), def); err != nil {
				return nil, err
			}
			defs = append(defs, def)
		}
	}
	assets := make([]Asset, len(defs))
	for i, def := range defs {
		name := path.Clean("./" + def.GetFilename())
		if !fs.ValidPath(name) {
			return nil, invalid("asset %q lies outside the model's folder", def.GetFilename())
		}
		t, err := d.graph.Tensor(def.GetTensorInfo().GetName())
		if err != nil {
			return nil, status.Wrapf(err, "asset %q", name)
		}
		assets[i] = Asset{Tensor: t, Name: name, Path: path.Join(root, assetsFolder, name)}
	}
	return assets, nil
}

func (d *definition) findInit() (*graph.Operation, error) {
	if s, ok := d.meta.def.GetSignatureDef()[initSignature]; ok {
		return d.operation(s.GetOutputs()[initSignature].GetName())
	}
	for _, key := range []string{mainOpCollection, legacyInitCollection} {
		if collection, ok := d.meta.def.GetCollectionDef()[key]; ok {
			names := collection.GetNodeList().GetValue()
			if len(names) != 1 {
				return nil, status.Errorf(status.FailedPrecondition, "collection %q has %d operations, not one", key, len(names))
			}
			return d.operation(names[0])
		}
	}
	return nil, nil
}

// operation finds an operation by its name or by that of one of its outputs.
func (d *definition) operation(name string) (*graph.Operation, error) {
	name, _ = graph.ParseTensorName(name)
	return d.graph.Find(name)
}

func (d *definition) assetFeeds() session.Feeds {
	feeds := session.Feeds{}
	for _, asset := range d.assets {
		feeds[asset.Tensor] = tensor.Scalar(asset.Path)
	}
	return feeds
}

// open returns a model with no state.
func (d *definition) open() (*Model, error) {
	options := []session.Option{session.WithSoftPlacement(), session.WithFiles(d.files)}
	sess, err := session.New(d.graph, append(options, d.session...)...)
	if err != nil {
		return nil, err
	}
	return &Model{def: d, session: sess}, nil
}

// start returns a model in the state in which it was saved.
func (d *definition) start(ctx context.Context) (*Model, error) {
	m, err := d.open()
	if err != nil {
		return nil, err
	}
	if err = m.restore(ctx); err == nil {
		err = m.initialise(ctx)
	}
	if err != nil {
		_ = m.Close() // The first error is the one to report.
		return nil, err
	}
	return m, nil
}

func (m *Model) restore(ctx context.Context) error {
	saver := m.def.meta.def.GetSaverDef()
	if m.def.checkpoint == "" || saver == nil {
		return nil
	}
	feeds := m.def.assetFeeds()
	filename, err := m.def.graph.Tensor(saver.GetFilenameTensorName())
	if err != nil {
		return status.Wrapf(err, "the model's saver")
	}
	restore, err := m.def.operation(saver.GetRestoreOpName())
	if err != nil {
		return status.Wrapf(err, "the model's saver")
	}
	feeds[filename] = tensor.Scalar(m.def.checkpoint)
	return status.Wrapf(m.runOnce(ctx, feeds, restore), "restoring variables")
}

func (m *Model) initialise(ctx context.Context) error {
	if m.def.init == nil {
		return nil
	}
	return status.Wrapf(m.runOnce(ctx, m.def.assetFeeds(), m.def.init), "initialising the model")
}

// runOnce runs a target, and keeps no plan for it.
func (m *Model) runOnce(ctx context.Context, feeds session.Feeds, target *graph.Operation) error {
	signature := session.Signature{Feeds: slices.Collect(maps.Keys(feeds)), Targets: []*graph.Operation{target}}
	values := make([]*tensor.Dense, len(feeds))
	for i, t := range signature.Feeds {
		values[i] = feeds[t]
	}
	callable, err := m.session.NewCallable(ctx, signature)
	if err != nil {
		return err
	}
	defer callable.Close()
	_, err = callable.Run(ctx, values, m.def.run...)
	return err
}
