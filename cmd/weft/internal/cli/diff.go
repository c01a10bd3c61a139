package cli

import (
	"github.com/spf13/cobra"

	"github.com/weft/weft/cmd/weft/internal/model"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/tfpb"
)

func newDiff() *cobra.Command {
	var (
		flags          modelFlags
		strict, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Compare the graphs of two models",
		Long: `Compare the operations, inputs, attributes and functions of two models, in any order.
Constants are compared by value; the values of variables are not compared.

Each line begins with - for what only OLD has, + for what only NEW has, or ~ for a change.
The exit status is 1 if there is a difference, and 2 if a model cannot be read.`,
		Example: "  weft diff frozen.pb frozen.pbtxt\n  weft diff models/1 models/2 --json",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var defs [2]*tfpb.GraphDef
			for i := range defs {
				flags.Path = args[i]
				if defs[i], _, err = model.ReadGraphDef(cmd.Context(), flags.Request); err != nil {
					return exitError{exitUsage, err}
				}
			}
			type change struct {
				Kind  string `json:"kind"`
				Where string `json:"where"`
				Old   string `json:"old,omitempty"`
				New   string `json:"new,omitempty"`
			}
			changes, p := []change{}, new(page)
			for _, d := range (graph.DiffOptions{IgnoreInternalAttrs: !strict, IgnoreDefaults: !strict}).List(defs[0], defs[1]) {
				c := change{"changed", d.Where, d.Want, d.Got}
				switch {
				case d.Missing:
					c.Kind = "removed"
					p.line("- %s", d.Where)
				case d.Unexpected:
					c.Kind = "added"
					p.line("+ %s", d.Where)
				default:
					p.line("~ %s: %s → %s", d.Where, d.Want, d.Got)
				}
				changes = append(changes, c)
			}
			if asJSON {
				err = writeJSON(cmd.OutOrStdout(), changes)
			} else {
				err = p.writeTo(cmd.OutOrStdout())
			}
			if err == nil && len(changes) > 0 {
				return exitError{status: exitFailure}
			}
			return err
		},
	}
	flags.addLoading(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "also report internal attributes, and defaults that one side leaves out")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON list")
	return cmd
}
