package savedmodel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// The methods that a signature can implement.
const (
	PredictMethod  = "tensorflow/serving/predict"
	ClassifyMethod = "tensorflow/serving/classify"
	RegressMethod  = "tensorflow/serving/regress"
)

// A Signature is one way to call a model. Those that a [Model] returns must not be changed.
type Signature struct {
	Key string
	// Method says how a server treats the signature. Empty means [PredictMethod].
	Method string
	// Inputs and Outputs are sorted by name in a saved signature, and in order of position in a function. A sparse
	// tensor x is the ports x/indices, x/values and x/dense_shape, and any other composite x/0, x/1 and so on.
	Inputs, Outputs []Port
	// Targets are run for their effects.
	Targets []*graph.Operation
}

// A Port is an input or output of a signature.
type Port struct {
	Name   string
	Tensor graph.Tensor
	tensor.Spec
	// Default is the value of an input that is left out, or nil if it is required.
	Default *tensor.Dense
}

// String returns the signature as "key(x float32[?,3]) → (y float32[?,1])".
func (s *Signature) String() string {
	return fmt.Sprintf("%s(%s) → (%s)", s.Key, describePorts(s.Inputs), describePorts(s.Outputs))
}

func describePorts(ports []Port) string {
	parts := make([]string, len(ports))
	for i, p := range ports {
		parts[i] = fmt.Sprint(p.Name, " ", p.Spec)
	}
	return strings.Join(parts, ", ")
}

// Arrange puts inputs in the order of s.Inputs, with nil for those left out. The first go by position, and the rest by
// name.
func (s *Signature) Arrange(first []*tensor.Dense, named map[string]*tensor.Dense) ([]*tensor.Dense, error) {
	if len(named) == 0 {
		return first, nil
	}
	args, found := make([]*tensor.Dense, len(s.Inputs)), 0
	for i := copy(args, first); i < len(args); i++ {
		if value, ok := named[s.Inputs[i].Name]; ok {
			args[i] = value
			found++
		}
	}
	if found == len(named) {
		return args, nil
	}
	names := make([]string, len(s.Inputs))
	for i, p := range s.Inputs {
		names[i] = p.Name
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if i := slices.Index(names, name); i >= 0 && i < len(first) {
			return nil, invalid("input %q of %q is given both by position and by name", name, s.Key)
		} else if i < 0 {
			return nil, invalid("%q has no input %q; it takes (%s)%s",
				s.Key, name, describePorts(s.Inputs), suggest.Hint(name, slices.Values(names)))
		}
	}
	return args, nil
}

// bind checks args, and returns a copy with defaults for those left out.
func (s *Signature) bind(args []*tensor.Dense, spare int) ([]*tensor.Dense, error) {
	if len(args) > len(s.Inputs) {
		return nil, invalid("%q takes %d inputs, not %d: (%s)", s.Key, len(s.Inputs), len(args), describePorts(s.Inputs))
	}
	feeds := make([]*tensor.Dense, len(s.Inputs), len(s.Inputs)+spare)
	copy(feeds, args)
	for i, p := range s.Inputs {
		switch feeds[i] = cmp.Or(feeds[i], p.Default); {
		case feeds[i] == nil:
			return nil, invalid("input %q of %q is missing; it takes (%s)", p.Name, s.Key, describePorts(s.Inputs))
		case feeds[i].DType() != p.DType:
			return nil, invalid("input %q of %q must be %v, but is %v", p.Name, s.Key, p.Spec, feeds[i].Spec())
		}
	}
	return feeds, nil
}

// misfit returns the first input whose value contradicts its shape, or -1.
func (s *Signature) misfit(feeds []*tensor.Dense) int {
	for i, p := range s.Inputs {
		if !p.Shape.Accepts(feeds[i].Dims()) {
			return i
		}
	}
	return -1
}

// completed returns a copy in which ports that state no dtype have that of their tensor, and its shape.
func (s *Signature) completed() *Signature {
	c := &Signature{s.Key, cmp.Or(s.Method, PredictMethod), slices.Clone(s.Inputs), slices.Clone(s.Outputs), s.Targets}
	for _, ports := range [][]Port{c.Inputs, c.Outputs} {
		for i, p := range ports {
			if p.DType == tensor.Invalid {
				ports[i].Spec = tensor.Spec{DType: p.Tensor.DType().Base(), Shape: p.Tensor.Shape()}
			}
		}
	}
	return c
}

// signatureDefs checks signatures of g and returns their wire form. A target is an output without a dtype.
func signatureDefs(g *graph.Graph, signatures []*Signature) (map[string]*tfpb.SignatureDef, error) {
	defs := map[string]*tfpb.SignatureDef{}
	for _, s := range signatures {
		if s == nil || s.Key == "" || defs[s.Key] != nil {
			return nil, invalid("each signature needs a key of its own")
		}
		for _, p := range slices.Concat(s.Inputs, s.Outputs) {
			if p.Tensor.Check() != nil || p.Tensor.Op.Graph() != g {
				return nil, invalid("%q of signature %q is not a tensor of the graph", p.Name, s.Key)
			}
		}
		s = s.completed()
		def := &tfpb.SignatureDef{MethodName: s.Method, Inputs: tensorInfos(s.Inputs), Outputs: tensorInfos(s.Outputs)}
		for _, target := range s.Targets {
			if target == nil || target.Graph() != g {
				return nil, invalid("a target of signature %q is not an operation of the graph", s.Key)
			}
			def.Outputs[target.Name()] = operationInfo(target.Name())
		}
		if len(def.Inputs) != len(s.Inputs) || len(def.Outputs) != len(s.Outputs)+len(s.Targets) {
			return nil, invalid("signature %q has two inputs or two outputs with one name", s.Key)
		}
		for _, p := range s.Inputs {
			if p.Default != nil {
				if def.Defaults == nil {
					def.Defaults = map[string]*tfpb.TensorProto{}
				}
				def.Defaults[p.Name] = p.Default.Proto()
			}
		}
		defs[s.Key] = def
	}
	return defs, nil
}

func tensorInfos(ports []Port) map[string]*tfpb.TensorInfo {
	infos := map[string]*tfpb.TensorInfo{}
	for _, p := range ports {
		infos[p.Name] = &tfpb.TensorInfo{
			Encoding: &tfpb.TensorInfo_Name{Name: p.Tensor.Name()}, Dtype: tfpb.DataType(p.DType), TensorShape: p.Shape.Proto(),
		}
	}
	return infos
}

func operationInfo(name string) *tfpb.TensorInfo {
	return &tfpb.TensorInfo{Encoding: &tfpb.TensorInfo_Name{Name: name}, TensorShape: tensor.Shape{}.Proto()}
}

// signature resolves a saved signature on first use, so that a broken one stops only its own callers.
func (d *definition) signature(key string) (*Signature, error) {
	if s, ok := d.signatures.Load(key); ok {
		return s.(*Signature), nil
	}
	def, ok := d.meta.def.GetSignatureDef()[key]
	if !ok {
		return nil, status.Errorf(status.NotFound, "no signature %q; the model has %q", key, d.signatureKeys())
	}
	s, err := d.resolve(key, def)
	if err != nil {
		return nil, status.Wrapf(err, "signature %q", key)
	}
	first, _ := d.signatures.LoadOrStore(key, s)
	return first.(*Signature), nil
}

func (d *definition) signatureKeys() []string {
	keys := slices.Sorted(maps.Keys(d.meta.def.GetSignatureDef()))
	return slices.DeleteFunc(keys, func(key string) bool { return key == initSignature || key == trainSignature })
}

func (d *definition) resolve(key string, def *tfpb.SignatureDef) (s *Signature, err error) {
	s = &Signature{Key: key, Method: def.GetMethodName()}
	for _, name := range slices.Sorted(maps.Keys(def.GetInputs())) {
		if s.Inputs, err = d.appendPorts(s.Inputs, name, def.Inputs[name]); err != nil {
			return nil, err
		}
	}
	for i, p := range s.Inputs {
		if value, ok := def.Defaults[p.Name]; ok {
			if s.Inputs[i].Default, err = tensor.FromProto(value); err != nil {
				return nil, status.Wrapf(err, "the default of %q", p.Name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(def.GetOutputs())) {
		info := def.Outputs[name]
		if target := d.graph.Operation(info.GetName()); target != nil && info.Dtype == tfpb.DataType(tensor.Invalid) {
			s.Targets = append(s.Targets, target)
		} else if s.Outputs, err = d.appendPorts(s.Outputs, name, info); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// appendPorts adds a port for each tensor of info. Parsing has bounded the depth of its recursion.
func (d *definition) appendPorts(ports []Port, name string, info *tfpb.TensorInfo) (_ []Port, err error) {
	parts := info.GetCompositeTensor().GetComponents()
	suffix := strconv.Itoa
	if sparse := info.GetCooSparse(); sparse != nil {
		parts = []*tfpb.TensorInfo{
			operationInfo(sparse.IndicesTensorName), operationInfo(sparse.ValuesTensorName), operationInfo(sparse.DenseShapeTensorName),
		}
		suffix = func(i int) string { return [...]string{"indices", "values", "dense_shape"}[i] }
	}
	if parts != nil {
		for i := 0; i < len(parts) && err == nil; i++ {
			ports, err = d.appendPorts(ports, name+"/"+suffix(i), parts[i])
		}
		return ports, err
	}
	t, err := d.graph.Tensor(info.GetName())
	if err != nil {
		return nil, status.Wrapf(err, "%q", name)
	}
	spec := tensor.Spec{DType: t.DType().Base(), Shape: t.Shape()}
	// The first releases recorded no shapes.
	stated, err := tensor.ShapeFromProto(info.GetTensorShape())
	if err == nil && info.GetTensorShape() != nil && stated.Rank() >= 0 {
		spec.Shape = stated
	}
	return append(ports, Port{Name: name, Tensor: t, Spec: spec}), nil
}
