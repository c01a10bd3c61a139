package main

// #include "bridge.h"
import "C"

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/weft/weft/proto/apidefpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// An apiDefMap is the value of a TF_ApiDefMap.
type apiDefMap struct {
	mu     sync.Mutex
	defs   map[string]*apidefpb.ApiDef
	frozen bool // by the first TF_ApiDefMapGet
}

func defaultAPIDef(op *tfpb.OpDef) *apidefpb.ApiDef {
	arg := func(a *tfpb.OpDef_ArgDef) *apidefpb.ApiDef_Arg {
		return &apidefpb.ApiDef_Arg{Name: a.GetName(), RenameTo: a.GetName(), Description: a.GetDescription()}
	}
	attr := func(a *tfpb.OpDef_AttrDef) *apidefpb.ApiDef_Attr {
		return &apidefpb.ApiDef_Attr{
			Name: a.GetName(), RenameTo: a.GetName(), DefaultValue: a.GetDefaultValue(), Description: a.GetDescription(),
		}
	}
	return &apidefpb.ApiDef{
		GraphOpName: op.GetName(), Visibility: apidefpb.ApiDef_VISIBLE,
		Endpoint: []*apidefpb.ApiDef_Endpoint{{Name: op.GetName()}},
		InArg:    mapped(op.GetInputArg(), arg), OutArg: mapped(op.GetOutputArg(), arg), Attr: mapped(op.GetAttr(), attr),
		ArgOrder: mapped(op.GetInputArg(), (*tfpb.OpDef_ArgDef).GetName),
		Summary:  op.GetSummary(), Description: op.GetDescription(),
	}
}

// overrideNamed applies each change to the part of the same name.
func overrideNamed[Part interface{ GetName() string }](parts, changes []Part, apply func(part, change Part)) error {
	for _, change := range changes {
		i := slices.IndexFunc(parts, func(p Part) bool { return p.GetName() == change.GetName() })
		if i < 0 {
			return status.Errorf(status.FailedPrecondition, "it has no argument or attribute %q", change.GetName())
		}
		apply(parts[i], change)
	}
	return nil
}

func overrideArg(arg, change *apidefpb.ApiDef_Arg) {
	arg.RenameTo, arg.Description = cmp.Or(change.RenameTo, arg.RenameTo), cmp.Or(change.Description, arg.Description)
}

func overrideAttr(attr, change *apidefpb.ApiDef_Attr) {
	attr.RenameTo, attr.Description = cmp.Or(change.RenameTo, attr.RenameTo), cmp.Or(change.Description, attr.Description)
	attr.DefaultValue = cmp.Or(change.DefaultValue, attr.DefaultValue)
}

// override replaces what change sets.
func override(def, change *apidefpb.ApiDef) error {
	if len(change.ArgOrder) > 0 {
		if !slices.Equal(slices.Sorted(slices.Values(change.ArgOrder)), slices.Sorted(slices.Values(def.ArgOrder))) {
			return status.Errorf(status.FailedPrecondition, "arg_order %q is not an order of %q", change.ArgOrder, def.ArgOrder)
		}
		def.ArgOrder = change.ArgOrder
	}
	if len(change.Endpoint) > 0 {
		def.Endpoint = change.Endpoint
	}
	def.Visibility, def.Summary = cmp.Or(change.Visibility, def.Visibility), cmp.Or(change.Summary, def.Summary)
	def.Description = cmp.Or(change.Description, def.Description)
	if change.DescriptionPrefix != "" {
		def.Description = change.DescriptionPrefix + "\n" + def.Description
	}
	if change.DescriptionSuffix != "" {
		def.Description += "\n" + change.DescriptionSuffix
	}
	return cmp.Or(overrideNamed(def.InArg, change.InArg, overrideArg), overrideNamed(def.OutArg, change.OutArg, overrideArg),
		overrideNamed(def.Attr, change.Attr, overrideAttr))
}

// renameInDocs makes the descriptions follow the new names of arguments and attributes, where they are in backquotes.
func renameInDocs(def *apidefpb.ApiDef) {
	var pairs []string
	texts := []*string{&def.Summary, &def.Description}
	for _, arg := range slices.Concat(def.InArg, def.OutArg) {
		pairs, texts = append(pairs, "`"+arg.Name+"`", "`"+arg.RenameTo+"`"), append(texts, &arg.Description)
	}
	for _, attr := range def.Attr {
		pairs, texts = append(pairs, "`"+attr.Name+"`", "`"+attr.RenameTo+"`"), append(texts, &attr.Description)
	}
	replacer := strings.NewReplacer(pairs...)
	for _, text := range texts {
		*text = replacer.Replace(*text)
	}
}

// quoteHereDocuments turns each `field: <<END`, and the lines up to END, into a string of protobuf's text format.
func quoteHereDocuments(text string) string {
	var out strings.Builder
	for text != "" {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		field, value, _ := strings.Cut(line, ":")
		if end, ok := strings.CutPrefix(strings.TrimLeft(value, " "), "<<"); ok {
			var body string
			body, text, _ = strings.Cut("\n"+text, "\n"+end)
			line = field + ": " + strconv.Quote(strings.TrimPrefix(body, "\n"))
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

func (m *apiDefMap) put(text string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.frozen {
		return status.Errorf(status.FailedPrecondition, "TF_ApiDefMapPut cannot follow TF_ApiDefMapGet")
	}
	changes := new(apidefpb.ApiDefs)
	options := prototext.UnmarshalOptions{RecursionLimit: maxNesting}
	if err := options.Unmarshal([]byte(quoteHereDocuments(text)), changes); err != nil {
		return invalid("not ApiDefs in text format: %w", err)
	}
	for _, change := range changes.GetOp() {
		if def := m.defs[change.GetGraphOpName()]; def != nil {
			if err := override(def, change); err != nil {
				return status.Wrapf(err, "op %s", def.GetGraphOpName())
			}
		}
	}
	return nil
}

func (m *apiDefMap) get(name string) *apidefpb.ApiDef {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.frozen {
		m.frozen = true
		for _, def := range m.defs {
			renameInDocs(def)
		}
	}
	return m.defs[name]
}

//export TF_NewApiDefMap
func TF_NewApiDefMap(opList *C.TF_Buffer, st *C.TF_Status) *C.TF_ApiDefMap {
	return answer(st, nil, func() (*C.TF_ApiDefMap, error) {
		ops := new(tfpb.OpList)
		must(parse(bufferBytes(opList), ops))
		m := &apiDefMap{defs: map[string]*apidefpb.ApiDef{}}
		for _, op := range ops.GetOp() {
			m.defs[op.GetName()] = defaultAPIDef(op)
		}
		return newObject[C.TF_ApiDefMap](m), nil
	})
}

//export TF_DeleteApiDefMap
func TF_DeleteApiDefMap(m *C.TF_ApiDefMap) { deleteObject(m) }

//export TF_ApiDefMapPut
func TF_ApiDefMapPut(m *C.TF_ApiDefMap, text *byte, length C.size_t, st *C.TF_Status) {
	report(st, func() error { return valueOf[apiDefMap](m).put(stringAt(text, length)) })
}

//export TF_ApiDefMapGet
func TF_ApiDefMapGet(m *C.TF_ApiDefMap, name *byte, length C.size_t, st *C.TF_Status) *C.TF_Buffer {
	return answer(st, nil, func() (*C.TF_Buffer, error) {
		if def := valueOf[apiDefMap](m).get(stringAt(name, length)); def != nil {
			return newBuffer(def)
		}
		return nil, nil
	})
}
