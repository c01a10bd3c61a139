package storage_test

import (
	"errors"
	"testing"

	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func TestOpsReachOnlyWhatTheSessionAllows(t *testing.T) {
	s := op.NewScope()
	name, names, whole := op.Const(s, "../f"), op.Const(s, []string{"x"}), op.Const(s, []string{""})
	values := []graph.Tensor{op.Const(s, 1)}
	targets := []*graph.Operation{
		op.WriteFile(s, name, name), op.SaveV2(s, name, names, whole, values), op.Save(s, name, names, values),
		op.MergeV2Checkpoints(s, op.Const(s, []string{"../f"}), name),
	}
	fetches := []graph.Tensor{
		op.ReadFile(s, name), op.MatchingFiles(s, op.Const(s, "../*")),
		op.RestoreV2(s, name, names, whole, []tensor.DType{tensor.Int32})[0],
	}
	g, err := s.Finalize()
	if err != nil {
		t.Fatal(err)
	}
	for _, system := range []files.System{nil, files.Dir(t.TempDir())} {
		sess, err := session.New(g, session.WithFiles(system))
		if err != nil {
			t.Fatal(err)
		}
		defer sess.Close()
		for _, target := range targets {
			if _, err := sess.Run(t.Context(), nil, nil, session.Targets(target)); !errors.Is(err,
				status.PermissionDenied) {
				t.Errorf("%s in %v: got %v, want PermissionDenied", target.Type(), system, err)
			}
		}
		for _, fetch := range fetches {
			if _, err := sess.Run(t.Context(), nil, []graph.Tensor{fetch}); !errors.Is(err, status.PermissionDenied) {
				t.Errorf("%s in %v: got %v, want PermissionDenied", fetch.Op.Type(), system, err)
			}
		}
	}
}
