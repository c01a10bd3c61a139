package caffe2

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/caffe2/internal/lower"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// An Operator is an implementation in Go of a type of operator. It has either Run or Lower.
type Operator struct {
	Type string
	// Engine is empty for the type's default implementation. See [PreferEngines].
	Engine string
	// Schema may be nil, to allow any inputs and outputs.
	Schema *Schema

	// Run computes the outputs. It is called between graphs, so nothing is fused across it.
	Run func(context.Context, *Call) error
	// UsesWorkspace gives Run and Gradient the workspace.
	UsesWorkspace bool
	// Lower adds the operator to a graph, from any ops, those of package custom included. The inputs have known shapes.
	Lower func(s *op.Scope, def *caffe2pb.OperatorDef, inputs []graph.Tensor) []graph.Tensor

	// Gradient, if there is one, runs the operator Type+"Gradient". That takes the inputs, the outputs and the gradients
	// of the outputs, and gives the gradients of the inputs.
	Gradient func(context.Context, *Call) error
}

// A Call is one run of an [Operator].
type Call struct {
	// Def and the values in Inputs are read-only.
	Def    *caffe2pb.OperatorDef
	Inputs []any
	// Outputs has a place for each output, whose value must not be changed afterwards. Nil leaves a blob as it is.
	Outputs []any
	// Workspace is nil unless the operator has UsesWorkspace.
	Workspace *Workspace
}

// An implementation has either lowering or run.
type implementation struct {
	schema        Schema
	lowering      *lower.Operator
	run           func(context.Context, *Call) error
	usesWorkspace bool
	hasGradient   bool
}

type engineKey struct{ opType, engine string }

var registry struct {
	sync.RWMutex
	implementations map[engineKey]implementation
	// preferences has the engines to try for a type, and under "" those for all.
	preferences map[string][]string
}

// Register adds an operator for the rest of the process's life. A type and engine that are taken are AlreadyExists.
func Register(o Operator) error {
	if o.Type == "" || (o.Run == nil) == (o.Lower == nil) {
		return status.Errorf(status.InvalidArgument, "operator %q needs a type, and either Run or Lower", o.Type)
	}
	anything := Schema{MaxInputs: Unlimited, MaxOutputs: Unlimited}
	forward := implementation{schema: anything, run: o.Run, usesWorkspace: o.UsesWorkspace, hasGradient: o.Gradient != nil}
	if o.Schema != nil {
		forward.schema = o.Schema.clone()
	}
	if o.Lower != nil {
		forward.lowering = lower.Custom(o.Lower)
	}
	added := map[engineKey]implementation{{o.Type, o.Engine}: forward}
	if o.Gradient != nil {
		added[engineKey{o.Type + "Gradient", o.Engine}] = implementation{schema: anything, run: o.Gradient,
			usesWorkspace: o.UsesWorkspace}
	}
	registry.Lock()
	defer registry.Unlock()
	for key := range added {
		if _, taken := lookUp(key); taken {
			return status.Errorf(status.AlreadyExists, "operator %q has an implementation for engine %q", key.opType,
				key.engine)
		}
	}
	if registry.implementations == nil {
		registry.implementations = map[engineKey]implementation{}
	}
	for key, i := range added {
		registry.implementations[key] = i
	}
	return nil
}

// PreferEngines sets the engines to try for a type of operator, or for all types if opType is empty, in the nets that
// are created afterwards.
//
// An operator gets the first implementation that is registered for: the engines that its definition lists, those
// preferred for its type, those preferred for all, and the default.
func PreferEngines(opType string, engines ...string) {
	registry.Lock()
	defer registry.Unlock()
	if registry.preferences == nil {
		registry.preferences = map[string][]string{}
	}
	registry.preferences[opType] = slices.Clone(engines)
}

func choose(def *caffe2pb.OperatorDef) (implementation, bool) {
	registry.RLock()
	defer registry.RUnlock()
	engines := slices.Concat(strings.Split(def.GetEngine(), ","), registry.preferences[def.GetType()],
		registry.preferences[""])
	for _, engine := range engines {
		if engine == "DEFAULT" {
			break
		}
		if found, ok := lookUp(engineKey{def.GetType(), engine}); ok && engine != "" {
			return found, true
		}
	}
	return lookUp(engineKey{opType: def.GetType()})
}

// lookUp needs the registry's lock.
func lookUp(key engineKey) (implementation, bool) {
	if found, ok := registry.implementations[key]; ok || key.engine != "" {
		return found, ok
	}
	if o := lower.Operators()[key.opType]; o != nil {
		return implementation{lowering: o, schema: Schema{
			o.Inputs.Min, o.Inputs.Max, o.Outputs.Min, o.Outputs.Max, o.Args, o.MayOverwrite, o.MustOverwrite,
		}}, true
	}
	return storageOperator(key.opType)
}

// call runs an operator that is Go code.
func (s *step) call(ctx context.Context, w *Workspace) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = status.Errorf(status.Internal, "panic: %v", value)
		}
	}()
	c := &Call{Def: s.def, Inputs: make([]any, len(s.def.GetInput())), Outputs: make([]any, len(s.def.GetOutput()))}
	if s.usesWorkspace {
		c.Workspace = w
	}
	for i, name := range s.def.GetInput() {
		if c.Inputs[i], err = w.get(name); err != nil {
			return err
		}
	}
	if err := s.run(ctx, c); err != nil {
		return err
	}
	for i, name := range s.def.GetOutput() {
		if value := c.Outputs[i]; value != nil && value != any((*tensor.Dense)(nil)) {
			w.set(name, value)
		}
	}
	return nil
}
