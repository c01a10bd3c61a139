package serve

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// predictJSON answers in the form of the request: a list of instances, or a tensor for each input.
func (r request) predictJSON(ctx context.Context, body []byte) ([]byte, error) {
	key, values, err := scanRequest(body, "instances", "inputs")
	if err != nil {
		return nil, err
	}
	if len(values) != 1 {
		return nil, invalid(`the request must have either "instances" or "inputs"`)
	}
	signature, err := r.signature(key, status.InvalidArgument)
	if err != nil {
		return nil, err
	}
	byRow := values["instances"] != nil
	args, err := r.readInputs(cmp.Or(values["instances"], values["inputs"]), signature, byRow)
	if err != nil {
		return nil, err
	}
	results, err := r.run(ctx, signature, args)
	if err != nil {
		return nil, err
	}
	return printOutputs(signature.Outputs, results, byRow)
}

func (r request) readInputs(s *scanner, signature *savedmodel.Signature, byRow bool) ([]*tensor.Dense, error) {
	columns, names, held := make([]column, len(signature.Inputs)), portNames(signature.Inputs), 0
	charge := func(bytes int) error {
		held += bytes
		return r.hold(held, 1)
	}
	for i, p := range signature.Inputs {
		columns[i] = column{dtype: p.DType, charge: charge}
	}
	rows := 0
	readColumn := func(i int) {
		switch c := &columns[i]; {
		case !hasJSON(c.dtype):
			s.fail("input %q is %v, which has no JSON form; use gRPC", names[i], c.dtype)
		case c.count != rows:
			s.fail("input %q must be given once in every instance", names[i])
		default:
			c.count++
			c.read(s, 0)
		}
	}
	readInstance := func() {
		switch {
		case s.peek() == '{' && !s.atBinary():
			s.object(func(name string) {
				if i := slices.Index(names, name); i >= 0 {
					readColumn(i)
				} else {
					s.fail("%.100q is not an input of %v", name, signature)
				}
			})
		case len(columns) == 1:
			readColumn(0)
		default:
			s.fail("expected an object with the inputs of %v", signature)
		}
		rows++
	}
	var outer []int
	if !byRow {
		readInstance()
	} else if outer = []int{s.list(readInstance)}; rows == 0 {
		s.fail(`"instances" is empty`)
	}
	args, err := make([]*tensor.Dense, len(columns)), s.err
	for i := 0; i < len(columns) && err == nil; i++ {
		if c := &columns[i]; c.count == rows {
			args[i], err = c.tensor(outer...)
		} else if c.count > 0 {
			err = invalid("input %q must be given once in every instance", names[i])
		}
	}
	return args, err
}

func printOutputs(ports []savedmodel.Port, results []*tensor.Dense, byRow bool) (_ []byte, err error) {
	printers, keys := make([]*printer, len(results)), make([][]byte, len(results))
	for i, t := range results {
		name := ports[i].Name
		if byRow && (t.Rank() == 0 || t.Dim(0) != results[0].Dim(0)) {
			return nil, invalid(`output %q is %v, so the outputs have no rows in common; send "inputs" in place of "instances"`,
				name, t.Spec())
		}
		if printers[i], err = newPrinter(t, strings.HasSuffix(name, "_bytes")); err != nil {
			return nil, status.Wrapf(err, "output %q", name)
		}
		keys[i] = append(appendString(nil, name), ':')
	}
	printAll := func(out []byte, depth int) []byte {
		if len(printers) == 1 {
			return printers[0].print(out, depth)
		}
		out = append(out, '{')
		for i, p := range printers {
			if i > 0 {
				out = append(out, ',')
			}
			out = p.print(append(out, keys[i]...), depth)
		}
		return append(out, '}')
	}
	if !byRow {
		return append(printAll([]byte(`{"outputs": `), 0), '}'), nil
	}
	rows := 0
	if len(results) > 0 {
		rows = results[0].Dim(0)
	}
	return append(appendList([]byte(`{"predictions": `), rows, func(out []byte, _ int) []byte { return printAll(out, 1) }), '}'), nil
}
