package tf

import (
	"context"

	"github.com/weft/weft/files"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/savedmodel"
)

// SavedModel is a loaded model: its graph, a session that holds its variables, and the ways to call it.
type SavedModel struct {
	Session    *Session
	Graph      *Graph
	Signatures map[string]Signature
}

// Signature names the tensors to feed and fetch for one way to call a model.
type Signature struct {
	Inputs, Outputs map[string]TensorInfo
	MethodName      string
}

// TensorInfo describes an input or output of a signature.
type TensorInfo struct {
	// Name is "operation:index", or empty for a sparse or composite tensor.
	Name  string
	DType DataType
	// Shape has no dimensions both for a scalar and for a tensor of unknown rank.
	Shape Shape
}

// LoadSavedModel loads the meta graph that has exactly the given tags from a SavedModel's folder, restores its
// variables and runs its initialiser.
func LoadSavedModel(exportDir string, tags []string, options *SessionOptions) (*SavedModel, error) {
	list, err := options.native()
	if err != nil {
		return nil, err
	}
	model, err := savedmodel.LoadDir(context.Background(), exportDir,
		savedmodel.WithTags(tags...), savedmodel.WithFiles(files.Host()), savedmodel.WithSession(list...))
	if err != nil {
		return nil, err
	}
	return WrapSavedModel(model), nil
}

// WrapSavedModel returns a view of m, which may come from an embedded file system or be confined to its folder.
func WrapSavedModel(m *savedmodel.Model) *SavedModel {
	return &SavedModel{
		Session: WrapSession(m.Session()), Graph: WrapGraph(m.Graph()),
		Signatures: eachValue(m.MetaGraph().GetSignatureDef(), signatureDefFromProto),
	}
}

func signatureDefFromProto(p *tfpb.SignatureDef) Signature {
	return Signature{
		Inputs: eachValue(p.GetInputs(), tensorInfoFromProto), Outputs: eachValue(p.GetOutputs(), tensorInfoFromProto),
		MethodName: p.GetMethodName(),
	}
}

func tensorInfoFromProto(p *tfpb.TensorInfo) TensorInfo {
	sizes := each(p.GetTensorShape().GetDim(), (*tfpb.TensorShapeProto_Dim).GetSize)
	return TensorInfo{Name: p.GetName(), DType: DataType(p.GetDtype()), Shape: MakeShape(sizes...)}
}

func eachValue[From, To any](m map[string]From, convert func(From) To) map[string]To {
	converted := make(map[string]To, len(m))
	for key, value := range m {
		converted[key] = convert(value)
	}
	return converted
}
