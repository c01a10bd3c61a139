// Package feed reads the values that a command line gives to a model's inputs, and fits each to its input.
package feed

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weft/weft/cmd/weft/internal/npy"
	"github.com/weft/weft/files"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Value is what was given for an input, before the input's type is known.
type Value interface {
	// Spec returns what the value says of itself. The dtype is invalid if it has none.
	Spec() tensor.Spec
	// Fit returns the value for an input.
	Fit(ctx context.Context, to Input) (*tensor.Dense, error)
}

// Array returns the tensor of a value that came from an array file, and nil for any other.
func Array(v Value) *tensor.Dense {
	a, _ := v.(array)
	return a.Dense
}

// An Input is where a value goes.
type Input struct {
	tensor.Spec
	// Random is the source of random values.
	Random *rand.Rand
	// Notice tells the user of a change that was made to the value.
	Notice func(message string)
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

// Parse reads arguments of the form NAME=VALUE, or FILE for a file whose arrays, keys or columns name the inputs.
// A NAME=VALUE replaces what such a file has for that name.
func Parse(args []string) (map[string]Value, error) {
	values, named := map[string]Value{}, map[string]bool{}
	for _, arg := range args {
		name, text, ok := strings.Cut(arg, "=")
		if _, err := os.Stat(arg); ok && err != nil {
			if named[name] {
				return nil, invalid("%q is fed twice", name)
			}
			value, err := parseValue(name, text)
			if err != nil {
				return nil, status.Wrapf(err, "feed %q", name)
			}
			values[name], named[name] = value, true
			continue
		}
		several, err := readSeveral(arg)
		if err != nil {
			return nil, status.Wrapf(err, "%s", arg)
		}
		for name, value := range several {
			if !named[name] {
				values[name] = value
			}
		}
	}
	return values, nil
}

func parseValue(name, text string) (Value, error) {
	if path, ok := strings.CutPrefix(text, "@"); ok {
		data, err := readFile(path)
		return contents{path, data}, status.Wrapf(err, "%s", path)
	}
	if g, ok, err := parseGenerator(text); ok {
		return g, err
	}
	literal, err := parseJSON([]byte(text))
	if err == nil {
		return cellsOf(literal)
	}
	data, fileErr := readFile(text)
	if fileErr == nil {
		value, err := readOne(name, text, data)
		return value, status.Wrapf(err, "%s", text)
	}
	if strings.IndexAny(text, `["{`) == 0 {
		return nil, err
	}
	if filepath.Ext(text) == "" && status.CodeOf(fileErr) == status.NotFound {
		return nil, status.Errorf(status.NotFound,
			`there is no file %q; write a list as [1,2] and a string in double quotes, as '%s="text"'`, text, name)
	}
	return nil, status.Wrapf(fileErr, "%s", text)
}

func readFile(path string) ([]byte, error) {
	data, err := files.ReadFile(files.Host(), filepath.ToSlash(path))
	if status.CodeOf(err) == status.NotFound {
		return nil, status.Errorf(status.NotFound, "there is no such file")
	}
	return data, status.Convert(err)
}

// A kind is a format of files.
type kind int

const (
	rawFile kind = iota
	arrayFile
	archiveFile
	jsonFile
	tableFile
)

func kindOf(path string, data []byte) kind {
	switch ext := strings.ToLower(filepath.Ext(path)); {
	case npy.IsArray(data):
		return arrayFile
	case ext == ".npz" || ext == ".npy" && npy.IsArchive(data):
		return archiveFile
	case ext == ".npy":
		return arrayFile
	case ext == ".json":
		return jsonFile
	case ext == ".csv" || ext == ".tsv":
		return tableFile
	}
	return rawFile
}

// asUTF8 decodes text that begins with a byte order mark.
func asUTF8(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // These decoders replace what is invalid.
	return text
}

// readOne returns what a file has for the named input.
func readOne(name, path string, data []byte) (Value, error) {
	switch kindOf(path, data) {
	case arrayFile:
		t, err := npy.Decode(data)
		return array{t}, err
	case archiveFile:
		arrays, err := npy.DecodeArchive(data)
		if err != nil {
			return nil, err
		}
		var names []string
		for _, a := range arrays {
			if a.Name == name || len(arrays) == 1 {
				return array{a.Value}, nil
			}
			names = append(names, a.Name)
		}
		return nil, status.Errorf(status.NotFound, "there is no array %q, only %q", name, names)
	case jsonFile:
		document, err := parseJSON(asUTF8(data))
		if err != nil {
			return nil, err
		}
		if object, ok := document.(map[string]any); ok && object[name] != nil {
			document = object[name]
		}
		return cellsOf(document)
	case tableFile:
		return readTable(asUTF8(data), name)
	}
	return contents{path, data}, nil
}

// readSeveral returns the values of a file that names them.
func readSeveral(path string) (map[string]Value, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, status.Errorf(status.CodeOf(err), "%w; a feed is NAME=VALUE, or a .npz, .json or .csv file", err)
	}
	values := map[string]Value{}
	switch kindOf(path, data) {
	case archiveFile:
		arrays, err := npy.DecodeArchive(data)
		for _, a := range arrays {
			values[a.Name] = array{a.Value}
		}
		return values, err
	case jsonFile:
		document, err := parseJSON(asUTF8(data))
		if err != nil {
			return nil, err
		}
		return namedCells(document)
	case tableFile:
		return readColumns(asUTF8(data))
	}
	return nil, invalid("this file does not name an input; write NAME=%s", path)
}

// An array is a value with a dtype and shape of its own.
type array struct{ *tensor.Dense }

func (a array) Fit(ctx context.Context, to Input) (*tensor.Dense, error) {
	if a.DType() == to.DType {
		return a.Dense, nil
	}
	t, err := convert(ctx, a.Dense, to.DType)
	if err == nil {
		to.Notice(fmt.Sprintf("converted from %v to %v", a.DType(), to.DType))
	}
	return t, err
}

// contents is a whole file as one string.
type contents struct {
	path string
	data []byte
}

func (contents) Spec() tensor.Spec { return tensor.Spec{DType: tensor.String, Shape: tensor.ShapeOf()} }

func (c contents) Fit(_ context.Context, to Input) (*tensor.Dense, error) {
	if to.DType != tensor.String {
		return nil, invalid("%s would be fed as one string, but the input is %v; "+
			"numbers come from a .npy, .npz, .json or .csv file", c.path, to.Spec)
	}
	return tensor.FromSlice([]string{string(c.data)}, slices.Repeat([]int{1}, max(to.Shape.Rank(), 0))...)
}
