package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cmd/weft/internal/model"
	"github.com/weft/weft/cmd/weft/internal/rewrite"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
)

// The formats that weft convert writes.
const (
	toBinary     = "binary"
	toText       = "text"
	toONNX       = "onnx"
	toSavedModel = "savedmodel"
)

type conversion struct {
	modelFlags
	to                      string
	freeze, prune, optimize bool
	passes                  []string
}

func newConvert() *cobra.Command {
	var c conversion
	formats := []string{toBinary, toText, toONNX, toSavedModel}
	cmd := &cobra.Command{
		Use:   "convert IN OUT",
		Short: "Convert, freeze, prune or optimise a model",
		Long: `Write a model as a binary GraphDef (.pb), a text GraphDef (.pbtxt), an ONNX file (.onnx)
or a SavedModel (a name without an extension).

A GraphDef goes between text and binary with nothing changed, unless a flag asks for more.
--feed NAME, with no value, and --fetch NAME cut a part out of the graph.`,
		Example: `  weft convert examples/model frozen.pb --freeze --optimize
  weft convert frozen.pb frozen.pbtxt
  weft convert frozen.pb features.pb --feed input --fetch pool5
  weft convert examples/model model.onnx`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if c.to == "" {
				c.to = formatOf(args[1])
			}
			if !slices.Contains(formats, c.to) {
				return invalid("end OUT in .pb, .pbtxt or .onnx, or give --to one of %q", formats)
			}
			return c.convert(cmd, args[0], args[1])
		},
	}
	c.namesOnly = true
	c.addLoading(cmd)
	c.addSelection(cmd)
	flags := cmd.Flags()
	flags.StringVar(&c.to, "to", "", "the `FORMAT` to write: binary, text, onnx or savedmodel (default: by OUT's extension)")
	flags.BoolVar(&c.freeze, "freeze", false, "turn variables into constants, and keep only what the outputs need")
	flags.BoolVar(&c.prune, "prune", false, "keep only what the outputs need")
	flags.BoolVar(&c.optimize, "optimize", false, "inline calls, and apply the passes whose results TensorFlow can run")
	flags.StringSliceVar(&c.passes, "passes", nil, "optimise with only the passes of these `NAMES`")
	// These fail only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("to", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("passes", cobra.FixedCompletions(portablePasses(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func formatOf(path string) string {
	switch extension(path) {
	case ".pb", ".bytes", ".graphdef":
		return toBinary
	case ".pbtxt", ".txt", ".textproto", ".txtpb":
		return toText
	case ".onnx":
		return toONNX
	case "":
		if path == "-" {
			return toText
		}
		return toSavedModel
	}
	return ""
}

// portablePasses returns the passes that make no op of Weft's own.
func portablePasses() (names []string) {
	for _, p := range session.Passes() {
		if !p.Fuses {
			names = append(names, p.Name)
		}
	}
	return names
}

func (c *conversion) convert(cmd *cobra.Command, in, out string) error {
	for _, name := range c.passes {
		if !slices.Contains(portablePasses(), name) {
			return invalid("no pass %q gives a graph that can be saved; those that do are %q", name, portablePasses())
		}
	}
	if c.optimize && c.passes == nil {
		c.passes = portablePasses()
	}
	c.freeze = c.freeze || c.to == toONNX
	c.prune = c.prune || c.freeze || c.passes != nil || len(c.feeds) > 0 || c.Chooses()
	if !c.prune && c.to != toSavedModel {
		c.Path = in
		def, format, err := model.ReadGraphDef(cmd.Context(), c.Request)
		if err != nil {
			return err
		}
		return c.writeGraphDef(cmd, out, def, format)
	}
	m, err := c.open(cmd, in)
	if err != nil {
		return err
	}
	defer m.Close()
	if c.to == toSavedModel && !c.freeze && c.passes == nil {
		return c.save(cmd, out, m)
	}
	part, err := c.rewrite(cmd, m)
	if err != nil {
		return err
	}
	switch c.to {
	case toONNX:
		exported, err := spinning(cmd, "exporting", func() (*onnxpb.ModelProto, error) { return part.ONNX(cmd.Context()) })
		if err != nil {
			return err
		}
		return writeFile(cmd, out, func(w io.Writer) error { return rewrite.WriteBinary(w, exported) })
	case toSavedModel:
		return part.Save(cmd.Context(), out)
	}
	if err := c.writeGraphDef(cmd, out, part.Def, m.Format); err != nil {
		return err
	}
	for _, p := range slices.Concat(part.Signature.Inputs, part.Signature.Outputs) {
		if name := part.Name(p); p.Name != name && p.Name+":0" != name {
			notice(cmd, "%s is the tensor %s", p.Name, name)
		}
	}
	return nil
}

func (c *conversion) rewrite(cmd *cobra.Command, m *model.Model) (*rewrite.Part, error) {
	choose := func() (*savedmodel.Signature, error) { return m.Select(c.Request) }
	if c.freeze {
		choose = func() (*savedmodel.Signature, error) { return c.signature(cmd, m) }
	}
	s, err := choose()
	if err != nil {
		return nil, err
	}
	return spinning(cmd, "converting", func() (*rewrite.Part, error) {
		return rewrite.Extract(cmd.Context(), m, s, c.freeze, c.passes)
	})
}

// save writes a model with its variables, and with all its signatures unless the flags choose one.
func (c *conversion) save(cmd *cobra.Command, dir string, m *model.Model) error {
	e, err := m.Export()
	if err != nil {
		return err
	}
	if m.Guessed || c.Chooses() {
		s, err := c.signature(cmd, m)
		if err != nil {
			return err
		}
		s.Key, e.Signatures = savedmodel.DefaultSignature, []*savedmodel.Signature{s}
	}
	if len(e.Tags) == 0 {
		e.Tags = nil
	}
	defer showProgress(cmd, "saving", nil)()
	return savedmodel.Save(cmd.Context(), dir, e)
}

func (c *conversion) writeGraphDef(cmd *cobra.Command, path string, def *tfpb.GraphDef, from string) error {
	if from != model.GraphDefFormat && rewrite.HasVariables(def) {
		notice(cmd, "a GraphDef leaves out the values of variables; --freeze makes constants of them")
	}
	write := rewrite.WriteBinary
	if c.to == toText {
		write = rewrite.WriteText
	}
	return writeFile(cmd, path, func(w io.Writer) error { return write(w, def) })
}
