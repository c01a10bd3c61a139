package opdef

import (
	_ "embed"
	"encoding/binary"
	"slices"
	"sort"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// table holds the built-in signatures, in the format that scripts/dump_ops.py describes.
//
//go:embed signatures.bin
var table string

// known maps a name to its *tfpb.OpDef, for the built-in signatures decoded so far and all the registered ones.
var known sync.Map

func tableWord(i int) int { return int(binary.LittleEndian.Uint32([]byte(table[4*i : 4*i+4]))) }

func tableLen() int { return tableWord(0) }

func tableRecord(i int) string { return table[tableWord(i+1):tableWord(i+2)] }

// tableName reads the first field of a record: a tag byte, a length byte and the name.
func tableName(i int) string {
	record := tableRecord(i)
	return record[2 : 2+int(record[1])]
}

// Lookup returns the signature of an op, or nil if there is no such op. It returns the same pointer every time.
func Lookup(name string) *tfpb.OpDef {
	if def, ok := known.Load(name); ok {
		return def.(*tfpb.OpDef)
	}
	i := sort.Search(tableLen(), func(i int) bool { return tableName(i) >= name })
	if i == tableLen() || tableName(i) != name {
		return fusedSignature(name)
	}
	def := new(tfpb.OpDef)
	if proto.Unmarshal([]byte(tableRecord(i)), def) != nil {
		return nil
	}
	stored, _ := known.LoadOrStore(def.Name, def)
	return stored.(*tfpb.OpDef)
}

// Unknown returns the NotFound error for a name that [Lookup] does not know. It suggests near names among the ops and
// the given functions.
func Unknown(name string, functions ...string) error {
	hint := suggest.Hint(name, slices.Values(append(Names(), functions...)))
	return status.Errorf(status.NotFound, "op type %q is not registered%s", name, hint)
}

// Names returns the names of all ops, built-in and registered, sorted. Those that begin with an underscore are
// internal to a runtime.
func Names() []string {
	names := make([]string, tableLen())
	for i := range names {
		names[i] = tableName(i)
	}
	for name := range known.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// List returns the signatures of all ops, sorted by name.
func List() *tfpb.OpList {
	list := new(tfpb.OpList)
	for _, name := range Names() {
		list.Op = append(list.Op, Lookup(name))
	}
	return list
}

// Register adds a copy of a signature for the rest of the process's life. Registering an equal signature again does
// nothing; a different one under a name that is taken is AlreadyExists.
func Register(def *tfpb.OpDef) error {
	if !validOpName(def.GetName()) {
		return status.Errorf(status.InvalidArgument,
			"invalid op name %q: use CamelCase letters, digits and underscores", def.GetName())
	}
	if err := ValidateSignature(def); err != nil {
		return err
	}
	have := Lookup(def.Name)
	if have == nil {
		stored, _ := known.LoadOrStore(def.Name, proto.CloneOf(def))
		have = stored.(*tfpb.OpDef)
	}
	if !proto.Equal(have, def) {
		return status.Errorf(status.AlreadyExists, "op %q is already registered with another signature", def.Name)
	}
	return nil
}
