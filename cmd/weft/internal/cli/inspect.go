package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weft/weft/cmd/weft/internal/model"
	"github.com/weft/weft/cmd/weft/internal/summary"
)

func newInspect() *cobra.Command {
	var (
		flags        = modelFlags{namesOnly: true}
		asJSON, asGo bool
	)
	cmd := &cobra.Command{
		Use:   "inspect MODEL",
		Short: "Show a model's inputs, outputs and ops, and Go code that runs it",
		Long: `Show a model's signatures with their dtypes and shapes, whether each can run, its parameters
and ops, and a Go program that calls it. For a graph that declares no signature, show its
likely inputs and outputs.`,
		Example: `  weft inspect examples/model
  weft inspect examples/model --go > main.go
  weft inspect frozen.pb --fetch logits --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := summarize(cmd, &flags, args[0])
			switch {
			case err != nil:
				return err
			case asJSON:
				return writeJSON(cmd.OutOrStdout(), s)
			case asGo && s.Go == "":
				return invalid("%s has no outputs to compute; run weft inspect without --go to see why", s.Path)
			case asGo:
				_, err := io.WriteString(cmd.OutOrStdout(), s.Go)
				return err
			}
			return summaryPage(s).writeTo(cmd.OutOrStdout())
		},
	}
	flags.addLoading(cmd)
	flags.addSelection(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&asGo, "go", false, "print only the Go program")
	cmd.MarkFlagsMutuallyExclusive("json", "go")
	return cmd
}

func summarize(cmd *cobra.Command, flags *modelFlags, path string) (*summary.Summary, error) {
	m, err := flags.open(cmd, path)
	if err == nil {
		defer m.Close()
		return summary.Of(cmd.Context(), m, flags.Request)
	}
	if unfed, ok := errors.AsType[*model.UnfedError](err); ok {
		return summary.OfUnfed(path, unfed), nil
	}
	if flags.Path != "" && len(flags.Setup) == 0 {
		if def, format, _ := model.ReadGraphDef(cmd.Context(), flags.Request); def != nil && format == model.GraphDefFormat {
			return summary.OfBroken(path, def, err), nil
		}
	}
	return nil, err
}

func summaryPage(s *summary.Summary) *page {
	p := new(page)
	p.line("%s", s.Path)
	p.row("format", s.Format)
	if s.WrittenBy != "" {
		p.row("written by", s.WrittenBy)
	}
	if len(s.Tags) > 0 {
		p.row("tags", strings.Join(s.Tags, ","))
	}
	p.row("graph", count(s.Operations, "operation")+", "+count(s.Functions, "function"))
	if s.Parameters.Tensors > 0 {
		p.row("parameters", fmt.Sprintf("%s in %s (%s)", humanize.Comma(int64(s.Parameters.Values)),
			count(s.Parameters.Tensors, "tensor"), humanize.IBytes(uint64(s.Parameters.Bytes))))
	}
	for _, signature := range s.Signatures {
		title, verdict := "Signature "+signature.Key, "can run"
		if s.Guessed {
			title = "Likely inputs and outputs"
		}
		if !signature.Runnable {
			verdict = "cannot run"
		}
		p.line("\n%s: %s", title, verdict)
		for _, port := range signature.Inputs {
			p.row("input", port.Name, port.Type())
		}
		for _, port := range signature.Outputs {
			p.row("output", port.Name, port.Type())
		}
		for _, target := range signature.Targets {
			p.row("target", target)
		}
		for problem := range strings.Lines(signature.Problem) {
			p.words(strings.Fields(problem), " ")
		}
	}
	var ops []string
	for _, c := range s.Ops {
		ops = append(ops, fmt.Sprintf("%s ×%d", c.Op, c.Count))
	}
	p.line("\nOps")
	p.words(ops, ", ")
	if s.Go != "" {
		p.line("\nGo")
		_, body, _ := strings.Cut(s.Go, "func main() {\n")
		body, _, _ = strings.Cut(body, "\n}\n")
		for line := range strings.Lines(body) {
			p.line("%s", strings.TrimRight(strings.ReplaceAll(line, "\t", "  "), "\n"))
		}
		p.line("\nAdd --go for the whole program.")
	}
	return p
}
