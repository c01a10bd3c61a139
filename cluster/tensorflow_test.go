package cluster_test

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/weft/weft/cluster"
	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/clustertest"
)

// TestWithTensorFlow has a cluster in which task 0 of each job is Weft's, and task 1 TensorFlow's.
func TestWithTensorFlow(t *testing.T) {
	python, folder := clustertest.Python(t), t.TempDir()
	t.Parallel()
	mixed := []clustertest.Kind{clustertest.Weft, clustertest.TensorFlow}
	c := clustertest.Start(t, map[string][]clustertest.Kind{"worker": mixed, "ps": mixed}, cluster.WithFiles(files.Dir(folder)))

	t.Run("Weft master", func(t *testing.T) { runScenarios(t, c, worker0, ps1, ps0) })
	t.Run("Weft master, tasks swapped", func(t *testing.T) { runScenarios(t, c, worker0, ps0, ps1) })
	t.Run("TensorFlow master", func(t *testing.T) { runScenarios(t, c, worker1, ps0, ps1) })
	t.Run("TensorFlow master, tasks swapped", func(t *testing.T) { runScenarios(t, c, worker1, ps1, ps0) })
	t.Run("Python client", func(t *testing.T) {
		spec, _ := json.Marshal(c.Addresses)
		if out, err := exec.CommandContext(t.Context(), python, "../scripts/cluster_client.py", string(spec), folder).
			CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	})
	t.Run("TensorFlow master loses a Weft task", func(t *testing.T) { newStage(t, c, worker1, ps0, ps1).killMidStep(ps0) })
}

func TestKillTensorFlowTask(t *testing.T) {
	clustertest.Python(t)
	t.Parallel()
	c := clustertest.Start(t, map[string][]clustertest.Kind{
		"worker": {clustertest.Weft}, "ps": {clustertest.Weft, clustertest.TensorFlow},
	})
	newStage(t, c, worker0, ps1, ps0).killMidStep(ps1)
}
