package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTrainsResumesAndExports(t *testing.T) {
	dir := t.TempDir()
	var printed strings.Builder
	must(0, run(t.Context(), &printed, dir, 150))
	must(0, run(t.Context(), &printed, dir, 400))
	if t.Log(&printed); !strings.Contains(printed.String(), "starting after step 150\nstep 200:") {
		t.Error("the second run did not resume")
	}

	folder := filepath.Join(dir, "model")
	model := must(savedmodel.LoadDir(t.Context(), folder))
	defer model.Close()
	images, labels, err := generate(unseen, 1000)
	out := must(model.Call(t.Context(), "", map[string]*tensor.Dense{"images": must(images, err)}))
	rows := slices.Collect(slices.Chunk(tensor.MustData[float32](out["probabilities"]), len(outlines)))
	right := 0
	for i, label := range tensor.MustData[int64](labels) {
		if rows[i][label] == slices.Max(rows[i]) {
			right++
		}
	}
	if right <= 950 {
		t.Errorf("the exported model is right on %d of 1000 unseen figures", right)
	}

	t.Run("TensorFlow predicts the same", func(t *testing.T) {
		python := os.Getenv("WEFT_TF_PYTHON")
		if python == "" {
			t.Skip("set WEFT_TF_PYTHON to a Python that has TensorFlow")
		}
		sample := new([16][side][side][1]float32)
		for i, v := range tensor.MustData[float32](images)[:len(sample)*side*side] {
			sample[i/side/side][i/side%side][i%side][0] = v
		}
		calls := must(json.Marshal([]any{map[string]any{
			"dir": folder, "signature": savedmodel.DefaultSignature, "inputs": map[string]any{"images": sample},
		}}))
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), python, "../../scripts/call_model.py", string(calls))
		cmd.Stderr = &stderr
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v\n%s", err, &stderr)
		}
		var got [1][2]map[string][]float32 // through Python, and through the C API
		must(0, json.Unmarshal(output[bytes.LastIndexByte(bytes.TrimSpace(output), '\n')+1:], &got))
		want := map[string][]float32{"probabilities": slices.Concat(rows[:len(sample)]...)}
		if diff := cmp.Diff([2]map[string][]float32{want, want}, got[0], cmpopts.EquateApprox(0, 1e-5)); diff != "" {
			t.Error(diff)
		}
	})
}
