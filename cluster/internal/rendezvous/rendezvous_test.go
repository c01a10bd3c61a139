package rendezvous

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/weft/weft/internal/exec"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func TestKey(t *testing.T) {
	transfer := exec.Transfer{Tensor: "x", From: "/job:a", To: "/job:b", Incarnation: 0xab}
	key := Key(transfer)
	if want := "/job:a;00000000000000ab;/job:b;x;0:0"; key != want {
		t.Errorf("got %q, want %q", key, want)
	}
	if from, incarnation, err := Sender(key); from != "/job:a" || incarnation != 0xab || err != nil {
		t.Errorf("the sender is %q, %x, %v", from, incarnation, err)
	}
	seen := map[string]bool{key: true}
	for _, loops := range [][]exec.Iteration{
		{{Frame: "f"}}, {{Frame: "g"}}, {{Frame: "f", Number: 1}},
		{{Frame: "f"}, {Frame: "g"}}, {{Frame: "f", Number: 1}, {Frame: "g"}},
	} {
		if transfer.Loops = loops; seen[Key(transfer)] {
			t.Errorf("%v has the key of another iteration", loops)
		}
		seen[Key(transfer)] = true
	}
	for _, bad := range []string{"", key + ";", strings.Replace(key, "ab", "xy", 1)} {
		if _, _, err := Sender(bad); !errors.Is(err, status.InvalidArgument) {
			t.Errorf("%q: got %v", bad, err)
		}
	}
}

func TestTable(t *testing.T) {
	var table Table
	ctx, value := t.Context(), tensor.Scalar(true)
	ended, cancel := context.WithCancel(ctx)
	cancel()
	take := func(ctx context.Context, key string, want *tensor.Dense) error {
		got, err := table.Take(ctx, key)
		if got != want {
			t.Errorf("%s: got %v, want %v", key, got, want)
		}
		return err
	}
	expect := func(err error, want status.Code) {
		if t.Helper(); status.CodeOf(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	expect(table.Put("early", value), status.OK)
	expect(table.Put("early", value), status.Aborted)
	expect(take(ctx, "early", value), status.OK)
	go func() { _ = table.Put("dead", nil) }()
	expect(take(ctx, "dead", nil), status.OK)
	expect(take(ended, "never", nil), status.Cancelled)
	expect(take(ctx, "never", nil), status.Aborted)
	go table.Abort(status.DataLoss)
	expect(take(ctx, "aborted", nil), status.DataLoss)
	table.Abort(status.Internal)
	expect(table.Put("late", value), status.DataLoss)
}
