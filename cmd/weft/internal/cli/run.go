package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cmd/weft/internal/npy"
	"github.com/weft/weft/tensor"
)

func newRun() *cobra.Command {
	var (
		flags  modelFlags
		out    string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "run MODEL",
		Short: "Run a model once, and print or save its outputs",
		Long: `Run a model once, and print or save its outputs.

A feed is converted to the dtype of its input, and is one of:
  NAME=FILE.npy     an array; so is a .npz, .json, .csv or .tsv file
  NAME=[[1,2]]      a JSON literal; a string needs its double quotes
  NAME=photo.jpg    any other file as one string; NAME=@FILE is this for every extension
  NAME=random       also zeros and ones; random[8,224,224,3] gives the sizes
  FILE.npz          several inputs, named by the arrays, by JSON keys or by CSV columns`,
		Example: `  weft run examples/model --feed 'point=[[0.5,0.5],[-0.5,-0.5]]'
  weft run frozen.pb --feed input=image.npy --fetch logits --out result.npz
  weft run model.onnx --random --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			write, err := resultWriter(out, asJSON)
			if err != nil {
				return err
			}
			m, err := flags.open(cmd, args[0])
			if err != nil {
				return err
			}
			defer m.Close()
			c, err := flags.prepare(cmd, m)
			if err != nil {
				return err
			}
			values, err := spinning(cmd, "running", func() ([]*tensor.Dense, error) { return c.run(cmd.Context()) })
			if err != nil {
				return err
			}
			results := make([]npy.Array, len(values))
			for i, value := range values {
				results[i] = npy.Array{Name: c.signature.Outputs[i].Name, Value: value}
			}
			return writeFile(cmd, cmp.Or(out, "-"), func(w io.Writer) error { return write(w, results) })
		},
	}
	flags.addLoading(cmd)
	flags.addSelection(cmd)
	flags.addRunning(cmd)
	cmd.Flags().BoolVar(&flags.random, "random", false, "give random values to the inputs that are not fed")
	cmd.Flags().StringVarP(&out, "out", "o", "", "save the outputs in a .npz, .npy or .json `FILE`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print every element, as a JSON object with a key for each output")
	return cmd
}

// resultWriter chooses the format of results from the name of their file, which is empty if they are to be printed.
func resultWriter(out string, asJSON bool) (func(io.Writer, []npy.Array) error, error) {
	switch ext := extension(out); {
	case ext == ".json" || asJSON && ext != ".npz" && ext != ".npy":
		return writeResultsJSON, nil
	case out == "":
		return printResults, nil
	case asJSON:
		return nil, invalid("--json contradicts the name %s", out)
	case ext == ".npy":
		return writeOneArray, nil
	case ext == ".npz" || ext == "":
		return npy.EncodeArchive, nil
	}
	return nil, invalid("--out writes .npz, .npy or .json, not %s", extension(out))
}

func printResults(w io.Writer, results []npy.Array) error {
	for _, r := range results {
		if _, err := io.WriteString(w, printable(fmt.Sprintf("%s: %v\n", r.Name, r.Value))); err != nil {
			return err
		}
	}
	return nil
}

func writeOneArray(w io.Writer, results []npy.Array) error {
	if len(results) != 1 {
		return invalid("a .npy file holds one array, not %d; write a .npz file, or choose one with --fetch", len(results))
	}
	return npy.Encode(w, results[0].Value)
}
