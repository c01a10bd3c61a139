package cli

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cmd/weft/internal/catalog"
	"github.com/weft/weft/opdef"
)

func newOps() *cobra.Command {
	var (
		missing, asJSON bool
		markdown        string
	)
	cmd := &cobra.Command{
		Use:   "ops [NAME]",
		Short: "Show the signatures, kernels and gradients of ops",
		Long: `Show the signature, kernels and gradient of the op called NAME. If no op has exactly that
name, list those whose names contain it. Without a name, list every op that has a kernel.`,
		Example: "  weft ops MatMul\n  weft ops conv\n  weft ops --missing",
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return completions(opdef.Names(), typed), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			ops, name := catalog.All(), strings.Join(args, "")
			if markdown != "" {
				return writeFile(cmd, markdown, func(w io.Writer) error { return catalog.WriteMarkdown(w, ops) })
			}
			if i := slices.IndexFunc(ops, func(o *catalog.Op) bool { return o.Name == name }); i >= 0 && asJSON {
				return writeJSON(cmd.OutOrStdout(), ops[i:i+1])
			} else if i >= 0 {
				return opPage(ops[i]).writeTo(cmd.OutOrStdout())
			}
			ops = slices.DeleteFunc(ops, func(o *catalog.Op) bool {
				return !strings.Contains(strings.ToLower(o.Name), strings.ToLower(name))
			})
			if len(ops) == 0 {
				return opdef.Unknown(name)
			}
			if missing || name == "" {
				ops = slices.DeleteFunc(ops, func(o *catalog.Op) bool { return o.Kernel == missing })
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), ops)
			}
			p := new(page)
			p.row("op", "kernel", "gradient", "dtypes")
			for _, o := range ops {
				p.row(o.Name, yesNo(o.Kernel), yesNo(o.Gradient), o.Summary())
			}
			return p.writeTo(cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&missing, "missing", false, "list the ops that have no kernel")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON list, with signatures")
	cmd.Flags().StringVar(&markdown, "markdown", "", "write the manual's page of ops to `FILE`")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
	return cmd
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

func opPage(o *catalog.Op) *page {
	p := new(page)
	p.line("%s", o.Name)
	for _, f := range o.Inputs {
		p.row("input", f.Name, f.Type)
	}
	for _, f := range o.Outputs {
		p.row("output", f.Name, f.Type)
	}
	for _, f := range o.Attrs {
		if f.Default != "" {
			f.Type += " = " + f.Default
		}
		if f.Allowed != "" {
			f.Type += " (" + f.Allowed + ")"
		}
		p.row("attribute", f.Name, f.Type)
	}
	p.line("")
	p.row("kernel", yesNo(o.Kernel))
	for _, c := range o.DTypes {
		p.row(indent+c.Attr, strings.Join(c.DTypes, " "))
	}
	p.row("gradient", yesNo(o.Gradient))
	p.row("stateful", yesNo(o.Stateful))
	if o.Deprecated != "" {
		p.row("deprecated", o.Deprecated)
	}
	return p
}
