package structures

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func addReaders(t table.Table) {
	versions := []string{"", "V2"}
	for _, kind := range []string{"Identity", "WholeFile", "TextLine", "FixedLengthRecord", "TFRecord"} {
		addVersions(t, kind+"Reader", versions, newReader)
	}
	addVersions(t, "ReaderRead", versions, inTurn((*reader).read), kernel.Blocking)
	addVersions(t, "ReaderReadUpTo", versions, inTurn((*reader).readUpTo), kernel.Blocking)
	addVersions(t, "ReaderReset", versions, inTurn((*reader).reset), kernel.Blocking)
	addVersions(t, "ReaderRestoreState", versions, inTurn((*reader).restore), kernel.Blocking)
	addVersions(t, "ReaderSerializeState", versions, lockedResource((*reader).serialize))
	addVersions(t, "ReaderNumRecordsProduced", versions, lockedResource(func(r *reader, c *kernel.Call) error {
		return kernel.SetScalar(c, 0, r.produced)
	}))
	addVersions(t, "ReaderNumWorkUnitsCompleted", versions, lockedResource(func(r *reader, c *kernel.Call) error {
		return kernel.SetScalar(c, 0, r.finished)
	}))
}

// A reader is the source of a TensorFlow 1 input pipeline. It takes names from a queue, and produces the records in
// the file of each.
type reader struct {
	monitor
	turns              line
	format             recordFormat // nil if each name gives one record
	wholeFiles         bool
	current            *recordFile // nil between files
	lastName           string
	finished, produced int64
}

func newReader(n *kernel.Node) (kernel.Func, error) {
	format, err := newRecordFormat(n)
	create := func(*kernel.Call) (*reader, error) {
		return &reader{format: format, wholeFiles: strings.HasPrefix(n.Op, "WholeFile")}, nil
	}
	return sessionResource(n, "tensorflow::ReaderInterface", create, func(*reader) error { return nil }), err
}

func inTurn(f func(*reader, *kernel.Call) error) kernel.Constructor {
	return lockedResource(func(r *reader, c *kernel.Call) error {
		return r.turns.serve(c, &r.monitor, func() error { return f(r, c) })
	})
}

// Close releases the file being read.
func (r *reader) Close() error {
	r.Lock()
	defer r.Unlock()
	r.dropped = true
	return r.closeFile()
}

func (r *reader) closeFile() (err error) {
	if r.current != nil {
		err = r.current.Close()
	}
	r.current = nil
	return err
}

// nextName takes a name from the queue at input 1. The reader is unlocked meanwhile, but it stays this op's turn.
func (r *reader) nextName(c *kernel.Call) (string, error) {
	q, err := kernel.Resource[*queue](c, 1)
	if err != nil {
		return "", err
	}
	r.Unlock()
	q.Lock()
	taken, err := q.take(c, 1, false)
	q.Unlock()
	switch r.Lock(); {
	case err != nil:
		return "", err
	case r.dropped:
		return "", status.Errorf(status.Cancelled, "the reader was deleted while the op waited")
	case len(taken[0]) != 1 || taken[0][0].DType() != tensor.String || taken[0][0].Len() != 1:
		return "", args.Invalid("each element of a reader's queue must be one string")
	}
	return tensor.MustData[string](taken[0][0])[0], nil
}

// records returns up to n records, all from one file. It returns at least one if n is positive.
func (r *reader) records(c *kernel.Call, n int) (keys, values []string, err error) {
	defer func() { r.produced += int64(len(keys)) }()
	for bytes := 0; len(keys) < n && err == nil; err = cmp.Or(c.Err(), budget.Admit(bytes+len(keys)*tupleBytes, 1)) {
		if r.current == nil {
			name, err := r.nextName(c)
			if err != nil {
				return nil, nil, err
			}
			if r.format == nil {
				return r.single(c, name)
			}
			if r.current, err = r.format(c, name); err != nil {
				r.finished++
				return nil, nil, err
			}
		}
		switch key, value, err := r.current.next(); {
		case errors.Is(err, io.EOF):
			r.finished++
			if err := r.closeFile(); err != nil || len(keys) > 0 {
				return keys, values, err
			}
		case err != nil:
			return keys, values, err
		default:
			keys, values, bytes = append(keys, key), append(values, value), bytes+len(value)
		}
	}
	return keys, values, err
}

func (r *reader) single(c *kernel.Call, name string) (keys, values []string, err error) {
	r.finished++
	r.lastName = name
	value := name
	if r.wholeFiles {
		if value, err = readText(c, name); err != nil {
			return nil, nil, err
		}
	}
	return []string{name}, []string{value}, nil
}

func (r *reader) read(c *kernel.Call) error {
	keys, values, err := r.records(c, 1)
	if err != nil {
		return err
	}
	return cmp.Or(kernel.SetScalar(c, 0, keys[0]), kernel.SetScalar(c, 1, values[0]))
}

func (r *reader) readUpTo(c *kernel.Call) error {
	n, err := args.Int(c.In(2), "num_records")
	if err != nil {
		return err
	}
	keys, values, err := r.records(c, n)
	return cmp.Or(err, c.Set(0, tensor.Vector(keys...)), c.Set(1, tensor.Vector(values...)))
}

func (r *reader) reset(*kernel.Call) error {
	r.finished, r.produced, r.lastName = 0, 0, ""
	return r.closeFile()
}

// The fields of a reader's state, which is a protocol buffer.
const (
	startedField protowire.Number = iota + 1
	finishedField
	producedField
	nameField
)

func (r *reader) checkSerializable() error {
	if r.format != nil {
		return status.Errorf(status.Unimplemented, "a reader of records cannot save or restore its place in a file")
	}
	return nil
}

func (r *reader) serialize(c *kernel.Call) error {
	var state []byte
	for field, count := range []int64{startedField: r.finished, finishedField: r.finished, producedField: r.produced} {
		if count != 0 {
			state = protowire.AppendVarint(protowire.AppendTag(state, protowire.Number(field), protowire.VarintType),
				uint64(count))
		}
	}
	if r.lastName != "" {
		state = protowire.AppendString(protowire.AppendTag(state, nameField, protowire.BytesType), r.lastName)
	}
	return cmp.Or(r.checkSerializable(), kernel.SetScalar(c, 0, string(state)))
}

func (r *reader) restore(c *kernel.Call) error {
	text, err := args.Scalar[string](c.In(1), "state")
	if err = cmp.Or(err, r.checkSerializable()); err != nil {
		return err
	}
	var name string
	var counts [producedField + 1]int64
	for state := []byte(text); len(state) > 0; {
		field, kind, n := protowire.ConsumeField(state)
		if n < 0 {
			return args.Invalid("state does not come from ReaderSerializeState")
		}
		if kind == protowire.VarintType && field <= producedField {
			count, _ := protowire.ConsumeVarint(state[protowire.SizeTag(field):n])
			counts[field] = int64(count)
		} else if kind == protowire.BytesType && field == nameField {
			name, _ = protowire.ConsumeString(state[protowire.SizeTag(field):n])
		}
		state = state[n:]
	}
	if counts[finishedField] < 0 || counts[producedField] < 0 || counts[startedField] < counts[finishedField] {
		return args.Invalid("state has counts that no reader can reach: %v", counts[1:])
	}
	r.finished, r.produced, r.lastName = counts[finishedField], counts[producedField], name
	return nil
}
