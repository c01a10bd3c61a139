package savedmodel

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"path"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// maxMessage is the size of the largest protobuf message that TensorFlow reads.
const maxMessage = 1<<31 - 1

// An Export is what [Save] writes.
type Export struct {
	// Session has the graph, and the values of its variables and tables. Neither is changed.
	Session *session.Session
	// Signatures are the ways to call the model. Each port needs only a Name and a Tensor.
	Signatures []*Signature
	// Tags are those of the meta graph. Nil means [ServeTag].
	Tags []string
	// Init, if not nil, runs when the model is loaded, after its variables are restored. It typically fills tables.
	Init *graph.Operation
	// Assets are copied into the model, from their paths in Files.
	Assets []Asset
	// Files holds the assets. Nil means the machine's file system.
	Files files.System
}

// Export describes the model in its present state, for [Save]. The saved objects of a TensorFlow 2 model
// are not part of it.
func (m *Model) Export() (*Export, error) {
	e := &Export{Session: m.session, Tags: m.Tags(), Init: m.def.init, Assets: m.Assets(), Files: m.def.files}
	for _, key := range m.SignatureKeys() {
		s, err := m.Signature(key)
		if err != nil {
			return nil, err
		}
		e.Signatures = append(e.Signatures, s)
	}
	return e, nil
}

// Save writes a SavedModel that TensorFlow loads too. The folder appears complete or not at all. It replaces an older
// SavedModel there, but refuses a folder that holds anything else.
func Save(ctx context.Context, dir string, e *Export) error {
	return status.Wrapf(replaceFolder(dir, func(draft string) error { return e.write(ctx, files.Dir(draft)) }), "saving %s", dir)
}

// signatureDefs checks the export, and returns its signatures.
func (e *Export) signatureDefs() (map[string]*tfpb.SignatureDef, error) {
	if e == nil || e.Session == nil {
		return nil, invalid("the export has no session")
	}
	g := e.Session.Graph()
	if e.Init != nil && e.Init.Graph() != g {
		return nil, invalid("the initialiser is not an operation of the session's graph")
	}
	for _, asset := range e.Assets {
		if asset.Tensor.Check() != nil || asset.Tensor.Op.Graph() != g || asset.Tensor.DType() != tensor.String {
			return nil, invalid("asset %q needs a string tensor of the session's graph", asset.Name)
		}
	}
	return signatureDefs(g, e.Signatures)
}

// sandbox returns a session for g that has a copy of the export's state. Adding to g leaves the user's graph alone.
func (e *Export) sandbox(g *graph.Graph, options ...session.Option) (*session.Session, error) {
	state, err := e.Session.State()
	if err != nil {
		return nil, err
	}
	sess, err := session.New(g, append(options, session.WithSoftPlacement())...)
	if err != nil {
		return nil, err
	}
	if err := sess.SetState(state); err != nil {
		_ = sess.Close() // The first error is the one to report.
		return nil, err
	}
	return sess, nil
}

func (e *Export) write(ctx context.Context, folder files.System) error {
	signatures, err := e.signatureDefs()
	if err != nil {
		return err
	}
	meta := &tfpb.MetaGraphDef{
		MetaInfoDef:   &tfpb.MetaGraphDef_MetaInfoDef{Tags: e.Tags, TensorflowVersion: session.TensorFlowVersion},
		SignatureDef:  signatures,
		CollectionDef: map[string]*tfpb.CollectionDef{},
	}
	if e.Tags == nil {
		meta.MetaInfoDef.Tags = []string{ServeTag}
	}
	if e.Init != nil {
		// Python would take the newer spelling for a signature to call, in a model without saved objects.
		list := &tfpb.CollectionDef_NodeList{Value: []string{e.Init.Name()}}
		meta.CollectionDef[mainOpCollection] = &tfpb.CollectionDef{Kind: &tfpb.CollectionDef_NodeList_{NodeList: list}}
	}
	if meta.AssetFileDef, err = e.copyAssets(folder); err != nil {
		return err
	}
	g, err := importer.FromGraphDef(ctx, e.Session.Graph().GraphDef())
	if err != nil {
		return err
	}
	if err := e.writeVariables(ctx, folder, g, meta); err != nil {
		return err
	}
	meta.GraphDef = g.GraphDef()
	model := &tfpb.SavedModel{SavedModelSchemaVersion: 1, MetaGraphs: []*tfpb.MetaGraphDef{meta}}
	if size := proto.Size(model); size > maxMessage {
		return invalid("the graph takes %d bytes, past protobuf's limit of 2 GB; hold its weights in variables", size)
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(model)
	if err != nil {
		return invalid("encoding the model: %w", err)
	}
	return files.WriteFile(folder, binaryFile, data)
}

func (e *Export) copyAssets(folder files.System) (defs []*tfpb.AssetFileDef, err error) {
	sources := map[string]string{}
	for _, asset := range e.Assets {
		name := cmp.Or(asset.Name, path.Base(asset.Path))
		switch source, copied := sources[name]; {
		case !fs.ValidPath(name) || name == ".":
			return nil, invalid("%q cannot be the name of an asset", name)
		case copied && source != asset.Path:
			return nil, invalid("the assets %s and %s are both named %q", source, asset.Path, name)
		case !copied:
			if err := copyFile(folder, path.Join(assetsFolder, name), cmp.Or(e.Files, files.Host()), asset.Path); err != nil {
				return nil, status.Wrapf(err, "asset %q", name)
			}
		}
		sources[name] = asset.Path
		defs = append(defs, &tfpb.AssetFileDef{TensorInfo: operationInfo(asset.Tensor.Name()), Filename: name})
	}
	return defs, nil
}

func copyFile(to files.System, target string, from files.System, source string) error {
	in, err := from.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := files.NewDraft(to, target)
	if err != nil {
		return err
	}
	defer out.Close()
	if _, err := io.Copy(out, in); err != nil {
		return err
	}
	return out.Commit()
}

// writeVariables adds a saver to g, a copy of the export's graph, and runs it.
func (e *Export) writeVariables(ctx context.Context, folder files.System, g *graph.Graph, meta *tfpb.MetaGraphDef) error {
	sess, err := e.sandbox(g, session.WithFiles(folder))
	if err != nil {
		return err
	}
	defer sess.Close()
	set, unset, err := initialisedVariables(ctx, sess)
	if err != nil {
		return err
	}
	for _, operation := range ancestors([]*graph.Operation{e.Init}, nil) {
		delete(unset, variableName(operation))
	}
	for _, s := range e.Signatures {
		for _, operation := range s.operations() {
			if unset[variableName(operation)] {
				return status.Errorf(status.FailedPrecondition,
					"signature %q needs variable %q, which has no value; run its initializer first", s.Key, operation.Name())
			}
		}
	}
	tables := slices.DeleteFunc(g.Operations(), func(operation *graph.Operation) bool { return !isMutableTable(operation) })
	if len(set)+len(tables) == 0 {
		return folder.MkdirAll(path.Dir(variablePrefix))
	}
	if err := addSaver(g, set, tables, meta); err != nil {
		return err
	}
	feeds := map[string]*tensor.Dense{meta.SaverDef.FilenameTensorName: tensor.Scalar(variablePrefix)}
	_, err = sess.RunNames(ctx, feeds, []string{meta.SaverDef.SaveTensorName})
	return err
}
