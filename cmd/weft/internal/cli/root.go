// Package cli holds the commands of weft, one to a file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weft/weft/session"
)

func commands() []*cobra.Command {
	return []*cobra.Command{
		newInspect(),
		newRun(),
		newBench(),
		newView(),
		newConvert(),
		newDiff(),
		newServe(),
		newTask(),
		newOps(),
		newVersion(),
	}
}

// The statuses with which the program exits.
const (
	exitFailure = 1
	exitUsage   = 2
)

// An exitError ends the program with a status of the command's choosing, and with no message if err is nil.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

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
		Version:       session.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			started = err == nil
			return err
		},
	}
	root.AddCommand(commands()...)
	root.SetArgs(append([]string{}, args...)) // Nil would mean os.Args.
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitFailure, err}
	}
	switch {
	case err == nil:
		return 0
	case !started:
		fmt.Fprintf(stderr, "weft: %s\nusage: %s\nSee '%s --help'.\n", printable(err.Error()), cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	case exit.err != nil:
		fmt.Fprintf(stderr, "weft: %s\n", printable(err.Error()))
	}
	return exit.status
}
