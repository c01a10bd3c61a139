package cli

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cmd/weft/internal/model"
	"github.com/weft/weft/cmd/weft/internal/rewrite"
	"github.com/weft/weft/cmd/weft/internal/view"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/savedmodel"
)

func newView() *cobra.Command {
	var (
		flags          = modelFlags{random: true}
		out            string
		timings, asDOT bool
	)
	cmd := &cobra.Command{
		Use:   "view MODEL",
		Short: "Draw a model's graph as an HTML page, or as DOT",
		Long: `Draw a model's graph in one HTML file that needs no network: scopes that fold, search,
shapes, devices and control edges. The page has what the signature runs, with its calls
inlined, then the whole graph and the functions that it calls. DOT has only the first.

--timings runs the model as weft bench does, and colours each operation by its time.`,
		Example: `  weft view examples/model
  weft view frozen.pb --timings --feed 'input=random[1,224,224,3]' --out graph.html
  weft view model.onnx --dot | dot -Tsvg > graph.svg`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := flags.open(cmd, args[0])
			if err != nil {
				return err
			}
			defer m.Close()
			graphs, err := spinning(cmd, "drawing", func() ([]*view.Graph, error) {
				return drawings(cmd.Context(), m, flags.Request)
			})
			if err == nil && timings {
				err = addTimings(cmd, &flags, m, graphs)
			}
			if err != nil {
				return err
			}
			name := modelName(args[0])
			write := func(w io.Writer) error { return view.WriteHTML(w, name, graphs) }
			if asDOT || extension(out) == ".dot" || extension(out) == ".gv" {
				out, write = cmp.Or(out, "-"), func(w io.Writer) error { return view.WriteDOT(w, graphs[0]) }
			}
			out = cmp.Or(out, strings.TrimSuffix(name, filepath.Ext(name))+".html")
			if err := writeFile(cmd, out, write); err != nil || out == "-" {
				return err
			}
			p := new(page)
			p.line("wrote %s", out)
			return p.writeTo(cmd.OutOrStdout())
		},
	}
	flags.addLoading(cmd)
	flags.addSelection(cmd)
	flags.addRunning(cmd)
	cmd.Flags().StringVarP(&out, "out", "o", "", "the .html or .dot `FILE` to write (default: the model's name, with .html)")
	cmd.Flags().BoolVar(&timings, "timings", false, "run the model, and show the time of each operation")
	cmd.Flags().BoolVar(&asDOT, "dot", false, "write DOT, to standard output unless --out is given")
	return cmd
}

// modelName returns the last part of a model's path, which may be ".".
func modelName(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return filepath.Base(path)
}

// drawings returns what the request's signature runs, the whole graph, and the functions that those call.
func drawings(ctx context.Context, m *model.Model, r model.Request) ([]*view.Graph, error) {
	s, err := m.Select(r)
	if err != nil && r.Chooses() {
		return nil, err
	}
	graphs := []*view.Graph{view.New("whole graph", m.Graph().Operations(), s)}
	if s != nil {
		title, ops := "signature "+s.Key, model.Needed(s)
		if m.Guessed {
			title = "what the outputs need"
		}
		if inlined := drawInlined(ctx, m, s, title); inlined != nil {
			graphs = slices.Insert(graphs, 0, inlined)
		} else if part := view.New(title, ops, s); len(part.Nodes) < len(graphs[0].Nodes) {
			graphs = slices.Insert(graphs, 0, part)
		}
	}
	functions, err := view.Functions(ctx, m.Graph().Library(), graphs)
	return append(graphs, functions...), err
}

// drawInlined returns nil if s makes no call, or one that cannot be inlined; the functions are then drawn apart.
func drawInlined(ctx context.Context, m *model.Model, s *savedmodel.Signature, title string) *view.Graph {
	calls := slices.ContainsFunc(model.Needed(s), func(op *graph.Operation) bool {
		return strings.HasSuffix(op.Type(), "PartitionedCall") || m.Graph().Function(op.Type()) != nil
	})
	if !calls {
		return nil
	}
	part, err := rewrite.Extract(ctx, m, s, false, []string{"identities"})
	if err != nil {
		return nil
	}
	g, inlined, err := part.Import(ctx)
	if err != nil {
		return nil
	}
	return view.New(title+", calls inlined", g.Operations(), inlined)
}

func addTimings(cmd *cobra.Command, flags *modelFlags, m *model.Model, graphs []*view.Graph) error {
	c, err := flags.prepare(cmd, m)
	if err != nil {
		return err
	}
	p, err := c.profile(cmd)
	if err != nil {
		return err
	}
	graphs[0].SetTimes(p.Times())
	return nil
}
