package savedmodel

import (
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

func isMutableTable(operation *graph.Operation) bool {
	return strings.HasPrefix(operation.Type(), "Mutable") && strings.Contains(operation.Type(), "HashTable")
}

// probe returns a session with the state of sess, on a graph of its own with copies of operations that have no inputs.
func probe(ctx context.Context, sess *session.Session, nodes []*tfpb.NodeDef) (*session.Session, error) {
	g, err := importer.FromGraphDef(ctx, &tfpb.GraphDef{Node: nodes, Versions: sess.Graph().Versions().Proto()})
	if err != nil {
		return nil, err
	}
	return (&Export{Session: sess}).sandbox(g)
}

// initialisedVariables returns one operation for each variable that has a value, and the names of those that do not.
func initialisedVariables(ctx context.Context, sess *session.Session) (set []*graph.Operation, unset map[string]bool, _ error) {
	var variables []*graph.Operation
	var nodes []*tfpb.NodeDef
	unset = map[string]bool{}
	for _, operation := range sess.Graph().Operations() {
		if name := variableName(operation); name != "" && !unset[name] {
			node := operation.NodeDef()
			node.Input, unset[name] = nil, true
			variables, nodes = append(variables, operation), append(nodes, node)
		}
	}
	if len(variables) == 0 {
		return nil, unset, nil
	}
	copied, err := probe(ctx, sess, nodes)
	if err != nil {
		return nil, nil, err
	}
	defer copied.Close()
	s, tests := op.NewScopeWithGraph(copied.Graph()), make([]graph.Tensor, len(variables))
	for i, variable := range variables {
		test := op.IsVariableInitialized
		if isResource(variable) {
			test = op.VarIsInitializedOp
		}
		tests[i] = test(s, copied.Graph().Operation(variable.Name()).Output(0))
	}
	if err := s.Err(); err != nil {
		return nil, nil, err
	}
	answers, err := copied.Run(ctx, nil, tests)
	for i, answer := range answers {
		if tensor.MustData[bool](answer)[0] {
			set = append(set, variables[i])
			delete(unset, variableName(variables[i]))
		}
	}
	return set, unset, err
}

// addSaver adds the operations that save and restore variables and mutable tables, each under its operation's name. It
// records them in meta, with the collection by which Python finds variables.
func addSaver(g *graph.Graph, variables, tables []*graph.Operation, meta *tfpb.MetaGraphDef) error {
	s := op.NewScopeWithGraph(g).SubScope("save")
	var keys []string
	var values []graph.Tensor
	for _, variable := range variables {
		keys, values = append(keys, variable.Name()), append(values, readVariable(s, variable))
	}
	for _, table := range tables {
		export := op.LookupTableExportV2
		if table.Output(0).DType().IsRef() {
			export = op.LookupTableExport
		}
		k, v := export(s, table.Output(0), table.Attrs().Type("key_dtype"), table.Attrs().Type("value_dtype"))
		keys, values = append(keys, table.Name()+"-keys", table.Name()+"-values"), append(values, k, v)
	}
	dtypes := make([]tensor.DType, len(values))
	for i, value := range values {
		dtypes[i] = value.DType()
	}
	filename := op.PlaceholderWithDefault(s.WithName("filename"), op.Const(s, "model"), tensor.ShapeOf())
	names, whole := op.Const(s, keys), op.Const(s, make([]string, len(keys)))
	saved := op.Identity(s.WithName("saved").WithControlDependencies(op.SaveV2(s, filename, names, whole, values)), filename)
	restored := op.RestoreV2(s, filename, names, whole, dtypes)
	if err := s.Err(); err != nil {
		return err
	}
	var restores []*graph.Operation
	for i, variable := range variables {
		restores = append(restores, assignVariable(s, variable, restored[i]))
	}
	for i, table := range tables {
		load, pair := op.LookupTableImportV2, restored[len(variables)+2*i:]
		if table.Output(0).DType().IsRef() {
			load = op.LookupTableImport
		}
		restores = append(restores, load(s, table.Output(0), pair[0], pair[1]))
	}
	if err := s.Err(); err != nil {
		return err
	}
	restoreAll := op.NoOp(s.WithName("restore_all").WithControlDependencies(restores...))
	if err := s.Err(); err != nil {
		return err
	}
	meta.SaverDef = &tfpb.SaverDef{
		FilenameTensorName: filename.Name(), SaveTensorName: saved.Name(), RestoreOpName: restoreAll.Name(), Version: tfpb.SaverDef_V2,
	}
	list := new(tfpb.CollectionDef_BytesList)
	for i, variable := range variables {
		def, err := proto.Marshal(&tfpb.VariableDef{
			VariableName: variable.Output(0).Name(), InitializerName: restores[i].Name(), SnapshotName: values[i].Name(),
			IsResource: isResource(variable), Trainable: dtypes[i].IsFloat(),
		})
		if err != nil {
			return invalid("encoding variable %q: %w", variable.Name(), err)
		}
		list.Value = append(list.Value, def)
	}
	meta.CollectionDef["variables"] = &tfpb.CollectionDef{Kind: &tfpb.CollectionDef_BytesList_{BytesList: list}}
	return nil
}
