package savedmodel

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/checkpoint"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/fnbody"
	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const (
	// objectGraphKey is the tensor in which a checkpoint says which key belongs to which object.
	objectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH"
	// maxPath bounds the length of the names that are listed.
	maxPath = 1024
)

// objects ties the objects that TensorFlow 2 saved to the graph's operations, so that functions and signatures work on
// the same variables. It is filled on first use.
type objects struct {
	mu    sync.Mutex
	graph *tfpb.SavedObjectGraph // nil until filled
	// tensors holds the handle or value of an object, by its position.
	tensors   map[int32]graph.Tensor
	functions map[int32][]*Signature
	accessors map[*graph.Operation]*accessors
}

// lockObjects returns the objects, locked unless it fails.
func (d *definition) lockObjects(ctx context.Context) (*objects, error) {
	o := &d.objects
	o.mu.Lock()
	if o.graph != nil {
		return o, nil
	}
	saved := new(tfpb.SavedObjectGraph)
	if d.meta.objects != nil {
		var err error
		if saved, err = d.meta.objects(); err != nil {
			o.mu.Unlock()
			return nil, err
		}
	}
	o.graph, o.tensors = saved, map[int32]graph.Tensor{}
	o.functions, o.accessors = map[int32][]*Signature{}, map[*graph.Operation]*accessors{}
	if len(saved.Nodes) > 0 {
		o.bindRestored(context.WithoutCancel(ctx), d)
		o.bindCaptured(d.graph)
	}
	return o, nil
}

// bindCaptured finds the objects that the graph's calls pass to the functions which captured them.
func (o *objects) bindCaptured(g *graph.Graph) {
	for _, op := range g.Operations() {
		bound, inputs := o.graph.ConcreteFunctions[op.Attrs().Func("f").GetName()].GetBoundInputs(), op.Node().Inputs
		if len(bound) > len(inputs) {
			continue
		}
		for i, t := range inputs[len(inputs)-len(bound):] {
			if t.DType() == tensor.Resource {
				o.tensors[bound[i]] = t
			}
		}
	}
}

// bindRestored finds variables by the checkpoint keys that they are restored from, since names need not be unique.
// Whatever it cannot make out is left to the other ways.
func (o *objects) bindRestored(ctx context.Context, d *definition) {
	restore, err := d.operation(d.meta.def.GetSaverDef().GetRestoreOpName())
	if err != nil || d.checkpoint == "" {
		return
	}
	reader, err := checkpoint.Open(d.files, d.checkpoint)
	if err != nil {
		return
	}
	defer reader.Close()
	encoded, err := reader.Read(ctx, objectGraphKey)
	tracked := new(tfpb.TrackableObjectGraph)
	if err != nil || encoded.DType() != tensor.String || encoded.Len() != 1 ||
		wire.Unmarshal([]byte(tensor.MustData[string](encoded)[0]), tracked) != nil {
		return
	}
	handles := restoredHandles(restore)
	for id, node := range tracked.Nodes {
		for _, attribute := range node.GetAttributes() {
			if t, ok := handles[attribute.GetCheckpointKey()]; ok && o.node(int32(id)).GetVariable() != nil {
				o.tensors[int32(id)] = t
			}
		}
	}
}

// restoredHandles returns the variables that a call of a restore function assigns, by checkpoint key.
func restoredHandles(call *graph.Operation) map[string]graph.Tensor {
	library := call.Graph().Library()
	fn := library.Function(call.Attrs().Func("f").GetName())
	if fn == nil {
		return nil
	}
	body, err := fnbody.Instantiate(fn, nil, library.Function)
	if err != nil {
		return nil
	}
	source := func(r fnbody.Ref) (*fnbody.Node, int) {
		for !r.IsArg() && body.Nodes[r.Node].Op == "Identity" {
			r = body.Nodes[r.Node].Inputs[0]
		}
		if r.IsArg() {
			return new(fnbody.Node), 0
		}
		return &body.Nodes[r.Node], r.Index
	}
	handles, keys := map[string]graph.Tensor{}, map[*fnbody.Node][]string{}
	for _, n := range body.Nodes {
		if n.Op != "AssignVariableOp" || !n.Inputs[0].IsArg() || n.Inputs[0].Index >= call.NumInputs() {
			continue
		}
		restore, i := source(n.Inputs[1])
		if restore.Op == "RestoreV2" && keys[restore] == nil {
			names, _ := source(restore.Inputs[1])
			if value, err := names.Attrs.Tensor("value"); err == nil && value != nil {
				keys[restore], _ = tensor.Data[string](value)
			}
		}
		if i < len(keys[restore]) {
			handles[keys[restore][i]] = call.Input(n.Inputs[0].Index)
		}
	}
	return handles
}

// node returns an object, or nil.
func (o *objects) node(id int32) *tfpb.SavedObject {
	if id < 0 || int(id) >= len(o.graph.Nodes) {
		return nil
	}
	return o.graph.Nodes[id]
}

// child returns the object at the end of a dotted path from another, or -1.
func (o *objects) child(id int32, path string) int32 {
	for path != "" && id >= 0 {
		next, rest := int32(-1), path
		for _, child := range o.node(id).GetChildren() {
			// A name may have dots of its own, so the longest wins.
			after, ok := strings.CutPrefix(path+".", child.GetLocalName()+".")
			if after = strings.TrimSuffix(after, "."); ok && len(after) < len(rest) {
				next, rest = child.GetNodeId(), after
			}
		}
		id, path = next, rest
	}
	return id
}

// paths returns the objects for which is holds, each under its shortest path from the root.
func (o *objects) paths(is func(*tfpb.SavedObject) bool) map[string]int32 {
	found, prefixes := map[string]int32{}, map[int32]string{0: ""}
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		for _, child := range o.node(queue[0]).GetChildren() {
			id, path := child.GetNodeId(), prefixes[queue[0]]+child.GetLocalName()
			if _, seen := prefixes[id]; seen || len(path) > maxPath {
				continue
			}
			if prefixes[id], queue = path+".", append(queue, id); is(o.node(id)) {
				found[path] = id
			}
		}
	}
	return found
}

func notFound[T any](kind, name string, have map[string]T) error {
	if hint := suggest.Hint(name, maps.Keys(have)); hint != "" || len(have) == 0 {
		return status.Errorf(status.NotFound, "no %s %q%s", kind, name, hint)
	}
	const shown = 8
	names := slices.Sorted(maps.Keys(have))
	return status.Errorf(status.NotFound, "no %s %q; the model has %d, such as %q",
		kind, name, len(have), names[:min(shown, len(names))])
}
