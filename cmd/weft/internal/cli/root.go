// Package cli holds the commands of weft, one to a file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// commands lists the commands in the order in which help shows them.
func commands() []*cobra.Command {
	return []*cobra.Command{
		newRun(),
		newServe(),
	}
}

// The statuses with which the program exits.
const (
	exitFailure = 1
	exitUsage   = 2
)

// errSilent is a failure that the command has already reported.
var errSilent = errors.New("failed")

// Main runs a command line, given without the program's name, and returns the exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	started := false
	root := &cobra.Command{
		Use:   "weft",
		Short: "Inspect, run, time, convert and draw models",
		Long: `Weft runs machine-learning models with no runtime to install.

A MODEL is a SavedModel folder, a binary or text GraphDef, a TensorFlow 1 checkpoint with
its .meta file, an ONNX file, or a Caffe2 net with --init.`,
		Example: `  weft inspect examples/model
  weft run examples/model --feed 'point=[[0.5,0.5],[-0.5,-0.5]]'`,
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { started = true },
	}
	root.AddCommand(commands()...)
	root.SetArgs(append([]string{}, args...)) // Nil would mean os.Args.
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !started:
		fmt.Fprintf(stderr, "weft: %s\nusage: %s\nSee '%s --help'.\n", printable(err.Error()), cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	case !errors.Is(err, errSilent):
		fmt.Fprintf(stderr, "weft: %s\n", printable(err.Error()))
	}
	return exitFailure
}
