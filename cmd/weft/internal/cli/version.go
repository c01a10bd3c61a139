package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/weft/weft/session"
)

func newVersion() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Show the version, and the vector instructions in use",
		Example: "  weft version --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), map[string]string{
					"weft": session.Version(), "tensorflow": session.TensorFlowVersion, "go": runtime.Version(),
					"platform": platform, "instructionSet": session.InstructionSet(),
				})
			}
			p := new(page)
			p.line("weft %s", session.Version())
			p.row("follows", "TensorFlow "+session.TensorFlowVersion)
			p.row("built with", runtime.Version()+" for "+platform)
			p.row("instructions", session.InstructionSet())
			return p.writeTo(cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
