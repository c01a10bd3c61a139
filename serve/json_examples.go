package serve

import (
	"context"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// About what an example, one of its features and one of a feature's values take while they are built.
const (
	bytesPerExample = 32
	bytesPerFeature = 256
	bytesPerValue   = 24
)

func (r request) classifyJSON(ctx context.Context, body []byte) ([]byte, error) {
	spec, input, err := r.readExamples(body)
	if err != nil {
		return nil, err
	}
	response, err := r.classify(ctx, &servingpb.ClassificationRequest{ModelSpec: spec, Input: input})
	rows := response.GetResult().GetClassifications()
	return appendResults(len(rows), func(out []byte, row int) []byte {
		classes := rows[row].Classes
		return appendList(out, len(classes), func(out []byte, i int) []byte {
			out = append(appendString(append(out, '['), classes[i].Label), ',')
			return append(appendFloat(out, float64(classes[i].Score), 32), ']')
		})
	}), err
}

func (r request) regressJSON(ctx context.Context, body []byte) ([]byte, error) {
	spec, input, err := r.readExamples(body)
	if err != nil {
		return nil, err
	}
	response, err := r.regress(ctx, &servingpb.RegressionRequest{ModelSpec: spec, Input: input})
	rows := response.GetResult().GetRegressions()
	return appendResults(len(rows), func(out []byte, row int) []byte { return appendFloat(out, float64(rows[row].Value), 32) }), err
}

func appendResults(n int, item func([]byte, int) []byte) []byte {
	return append(appendList([]byte(`{"results": `), n, item), '}')
}

func (r request) readExamples(body []byte) (*servingpb.ModelSpec, *servingpb.Input, error) {
	key, values, err := scanRequest(body, "examples", "context")
	if err != nil {
		return nil, nil, err
	}
	list, reader := new(servingpb.ExampleListWithContext), exampleReader{pass: r.pass}
	if reader.scanner = values["context"]; reader.scanner != nil {
		if list.Context = reader.example(); reader.err != nil {
			return nil, nil, reader.err
		}
	}
	if reader.scanner = values["examples"]; reader.scanner == nil {
		return nil, nil, invalid(`the request must have "examples"`)
	}
	reader.list(func() { list.Examples = append(list.Examples, reader.example()) })
	input := &servingpb.Input{Kind: &servingpb.Input_ExampleListWithContext{ExampleListWithContext: list}}
	return &servingpb.ModelSpec{SignatureName: key}, input, reader.err
}

// An exampleReader turns objects into serialized Example messages.
type exampleReader struct {
	*scanner
	pass *pass
	held int
}

func (e *exampleReader) charge(bytes int) {
	if e.held += bytes; int64(e.held) > e.pass.bytes {
		e.abort(e.pass.hold(e.held, 1))
	}
}

func (e *exampleReader) example() []byte {
	features, before := map[string]*tfpb.Feature{}, e.held
	e.object(func(name string) {
		e.charge(bytesPerFeature)
		features[name] = e.feature()
	})
	data, err := proto.Marshal(&tfpb.Example{Features: &tfpb.Features{Feature: features}})
	e.abort(err)
	e.held = before
	e.charge(bytesPerExample + len(data))
	return data
}

// feature reads a value or a list of them. Whole numbers and booleans are int64, unless the list has a fraction too.
func (e *exampleReader) feature() *tfpb.Feature {
	var texts [][]byte
	var floats []float32
	var ints []int64
	value := func() {
		e.charge(bytesPerValue)
		if c := e.peek(); c == '"' || c == '{' {
			texts = append(texts, []byte(e.bytes()))
			return
		}
		word := e.word()
		if bit, ok := parseElement(word, tensor.Bool); ok {
			word = strconv.AppendUint(nil, bit, 10)
		}
		if n, err := strconv.ParseInt(string(word), 10, 64); err == nil {
			ints = append(ints, n)
		} else if _, ok := parseElement(word, tensor.Uint64); ok { // As a float, such an identifier would lose digits.
			e.fail("%s is too large for a feature, whose whole numbers are int64", word)
		}
		f, ok := parseFloat(word, 32)
		if floats = append(floats, float32(f)); !ok {
			e.fail("%.40q cannot be the value of a feature", word)
		}
	}
	if e.peek() == '[' {
		e.list(value)
	} else {
		value()
	}
	switch {
	case len(texts) > 0 && len(floats) > 0:
		e.fail("a feature has both strings and numbers")
	case len(texts) > 0:
		return &tfpb.Feature{Kind: &tfpb.Feature_BytesList{BytesList: &tfpb.BytesList{Value: texts}}}
	case len(floats) > len(ints):
		return &tfpb.Feature{Kind: &tfpb.Feature_FloatList{FloatList: &tfpb.FloatList{Value: floats}}}
	case len(ints) > 0:
		return &tfpb.Feature{Kind: &tfpb.Feature_Int64List{Int64List: &tfpb.Int64List{Value: ints}}}
	}
	return new(tfpb.Feature)
}
