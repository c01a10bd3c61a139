package serve

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// The names that classification and regression signatures give their ports.
const (
	examplesInput = "inputs"
	classesOutput = "classes"
	scoresOutput  = "scores"
	valuesOutput  = "outputs"
)

const signatureField = "signature_def"

func (r request) predict(ctx context.Context, in *servingpb.PredictRequest) (*servingpb.PredictResponse, error) {
	s, err := r.signature(in.GetModelSpec().GetSignatureName(), status.FailedPrecondition)
	if err != nil {
		return nil, err
	}
	if s, err = r.filter(s, in.GetOutputFilter()); err != nil {
		return nil, err
	}
	inputs, err := r.decodeTensors(in.GetInputs())
	if err != nil {
		return nil, err
	}
	args, err := s.Arrange(nil, inputs)
	if err != nil {
		return nil, err
	}
	results, err := r.run(ctx, s, args)
	if err != nil {
		return nil, err
	}
	out := &servingpb.PredictResponse{ModelSpec: r.spec(s.Key), Outputs: map[string]*tfpb.TensorProto{}}
	for i, p := range s.Outputs {
		if len(in.GetOutputFilter()) == 0 || slices.Contains(in.OutputFilter, p.Name) {
			out.Outputs[p.Name] = results[i].ListProto() // Clients read fields such as float_val.
		}
	}
	return out, nil
}

// decodeTensors checks sizes first, since a few bytes can stand for a tensor of any size.
func (r request) decodeTensors(protos map[string]*tfpb.TensorProto) (map[string]*tensor.Dense, error) {
	values, total := make(map[string]*tensor.Dense, len(protos)), 0
	for name, p := range protos {
		dtype := tensor.DType(p.GetDtype())
		if !dtype.IsValid() || dtype.IsRef() || !dtype.IsPlain() && dtype != tensor.String {
			return nil, invalid("input %q has dtype %v, which a client cannot send", name, dtype)
		}
		shape, err := tensor.ShapeFromProto(p.GetTensorShape())
		count := max(shape.Len(), 0)
		if err == nil {
			err = r.hold(count, dtype.Size())
		}
		if total += count * dtype.Size(); err == nil {
			err = r.hold(total, 1)
		}
		if err == nil {
			values[name], err = tensor.FromProto(p)
		}
		if err != nil {
			return nil, status.Wrapf(err, "input %q", name)
		}
	}
	return values, nil
}

// examples returns a vector of serialized examples, each with the context's features.
func (r request) examples(in *servingpb.Input) (*tensor.Dense, error) {
	shared, list := in.GetExampleListWithContext().GetContext(), in.GetExampleList().GetExamples()
	if len(list) == 0 {
		list = in.GetExampleListWithContext().GetExamples()
	}
	if len(list) == 0 {
		return nil, invalid("the request has no examples")
	}
	if err := r.hold(len(list), len(shared)+tensor.String.Size()); err != nil {
		return nil, err
	}
	examples := make([]string, len(list))
	for i, example := range list {
		examples[i] = string(shared) + string(example) // Messages that are joined merge.
	}
	return tensor.Vector(examples...), nil
}

// runExamples calls a signature that takes examples, and returns those of the named outputs that it has.
func (r request) runExamples(ctx context.Context, key string, in *servingpb.Input, names ...string) (
	s *savedmodel.Signature, outputs map[string]*tensor.Dense, rows int, err error,
) {
	if s, err = r.signature(key, status.InvalidArgument); err != nil {
		return nil, nil, 0, err
	}
	have := slices.DeleteFunc(portNames(s.Outputs), func(name string) bool { return !slices.Contains(names, name) })
	if len(s.Inputs) != 1 || s.Inputs[0].Name != examplesInput || len(have) == 0 {
		return nil, nil, 0, invalid("this method needs a signature from %q to %q, but has %v", examplesInput, names, s)
	}
	examples, err := r.examples(in)
	if err != nil {
		return nil, nil, 0, err
	}
	results, err := r.run(ctx, s, []*tensor.Dense{examples})
	outputs = map[string]*tensor.Dense{}
	for i, result := range results {
		outputs[s.Outputs[i].Name] = result
	}
	return s, outputs, examples.Len(), err
}

func (r request) classify(ctx context.Context, in *servingpb.ClassificationRequest) (*servingpb.ClassificationResponse, error) {
	s, outputs, rows, err := r.runExamples(ctx, in.GetModelSpec().GetSignatureName(), in.GetInput(), classesOutput, scoresOutput)
	if err != nil {
		return nil, err
	}
	labels, scores, width := outputs[classesOutput], outputs[scoresOutput], -1
	for name, dtype := range map[string]tensor.DType{classesOutput: tensor.String, scoresOutput: tensor.Float32} {
		if t := outputs[name]; t != nil {
			if t.DType() != dtype || !tensor.ShapeOf(rows, width).Accepts(t.Dims()) {
				return nil, invalid("output %q must be %v with a row for each example and a column for each class, but is %v",
					name, dtype, t.Spec())
			}
			width = t.Dim(1)
		}
	}
	result := &servingpb.ClassificationResult{Classifications: make([]*servingpb.Classifications, rows)}
	for row := range rows {
		classes := make([]*servingpb.Class, width)
		for i := range classes {
			if classes[i] = new(servingpb.Class); labels != nil {
				classes[i].Label = strings.ToValidUTF8(tensor.MustData[string](labels)[row*width+i], "\ufffd")
			}
			if scores != nil {
				classes[i].Score = tensor.MustData[float32](scores)[row*width+i]
			}
		}
		result.Classifications[row] = &servingpb.Classifications{Classes: classes}
	}
	return &servingpb.ClassificationResponse{ModelSpec: r.spec(s.Key), Result: result}, nil
}

func (r request) regress(ctx context.Context, in *servingpb.RegressionRequest) (*servingpb.RegressionResponse, error) {
	s, outputs, rows, err := r.runExamples(ctx, in.GetModelSpec().GetSignatureName(), in.GetInput(), valuesOutput)
	if err != nil {
		return nil, err
	}
	t := outputs[valuesOutput]
	if t.DType() != tensor.Float32 || t.Len() != rows || t.Rank() < 1 || t.Rank() > 2 || t.Dim(0) != rows {
		return nil, invalid("output %q must be float32[%d] or float32[%[2]d,1], but is %v", valuesOutput, rows, t.Spec())
	}
	result := new(servingpb.RegressionResult)
	for _, value := range tensor.MustData[float32](t) {
		result.Regressions = append(result.Regressions, &servingpb.Regression{Value: value})
	}
	return &servingpb.RegressionResponse{ModelSpec: r.spec(s.Key), Result: result}, nil
}

func (r request) multiInference(ctx context.Context, in *servingpb.MultiInferenceRequest) (
	*servingpb.MultiInferenceResponse, error,
) {
	out, seen := new(servingpb.MultiInferenceResponse), map[string]bool{}
	for _, task := range in.GetTasks() {
		spec := task.GetModelSpec()
		key := cmp.Or(spec.GetSignatureName(), savedmodel.DefaultSignature)
		if spec.GetName() != in.Tasks[0].GetModelSpec().GetName() || seen[key] {
			return nil, invalid("the tasks must name one model, and each a different signature")
		}
		seen[key] = true
		result := &servingpb.InferenceResult{ModelSpec: r.spec(key)}
		switch task.GetMethodName() {
		case savedmodel.ClassifyMethod:
			answer, err := r.classify(ctx, &servingpb.ClassificationRequest{ModelSpec: spec, Input: in.Input})
			if err != nil {
				return nil, err
			}
			result.Result = &servingpb.InferenceResult_ClassificationResult{ClassificationResult: answer.Result}
		case savedmodel.RegressMethod:
			answer, err := r.regress(ctx, &servingpb.RegressionRequest{ModelSpec: spec, Input: in.Input})
			if err != nil {
				return nil, err
			}
			result.Result = &servingpb.InferenceResult_RegressionResult{RegressionResult: answer.Result}
		default:
			return nil, status.Errorf(status.Unimplemented, "the method of a task must be %q or %q, but is %q",
				savedmodel.ClassifyMethod, savedmodel.RegressMethod, task.GetMethodName())
		}
		out.Results = append(out.Results, result)
	}
	return out, nil
}

func (r request) metadata(_ context.Context, in *servingpb.GetModelMetadataRequest) (*servingpb.GetModelMetadataResponse, error) {
	if fields := slices.Compact(slices.Clone(in.GetMetadataField())); !slices.Equal(fields, []string{signatureField}) {
		return nil, invalid("metadata_field must be [%q], but is %q", signatureField, fields)
	}
	value, err := proto.Marshal(r.signatures)
	packed := &anypb.Any{TypeUrl: "type.googleapis.com/tensorflow.serving.SignatureDefMap", Value: value}
	return &servingpb.GetModelMetadataResponse{ModelSpec: r.spec(""), Metadata: map[string]*anypb.Any{signatureField: packed}}, err
}
