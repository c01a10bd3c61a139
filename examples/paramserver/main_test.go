package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weft/weft/internal/clustertest"
)

func converges(t *testing.T, master string) {
	t.Helper()
	fitted, err := train(t.Context(), master)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]float32{2, -3, 0.5, 1}, fitted, cmpopts.EquateApprox(0, 1e-3)); diff != "" {
		t.Errorf("with the master %s (-want +got):\n%s", master, diff)
	}
}

func TestOwnCluster(t *testing.T) {
	master, err := startCluster()
	if err != nil {
		t.Fatal(err)
	}
	converges(t, master)
}

func TestMixedCluster(t *testing.T) {
	clustertest.Python(t)
	mixed := []clustertest.Kind{clustertest.Weft, clustertest.TensorFlow}
	c := clustertest.Start(t, map[string][]clustertest.Kind{"ps": mixed, "worker": mixed})
	for index := range mixed {
		converges(t, c.Target(clustertest.Task{Job: "worker", Index: index}))
	}
}
