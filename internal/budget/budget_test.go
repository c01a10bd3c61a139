package budget_test

import (
	"errors"
	"math"
	"runtime"
	"testing"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/status"
)

func TestAdmit(t *testing.T) {
	defer budget.SetLimit(budget.SetLimit(64 << 20))
	held := make([]byte, 40<<20)
	for _, c := range [][2]int{{40 << 20, 1}, {math.MaxInt, 8}, {-1, 1}} {
		if err := budget.Admit(c[0], c[1]); !errors.Is(err, status.ResourceExhausted) {
			t.Errorf("Admit(%d, %d) = %v", c[0], c[1], err)
		}
	}
	runtime.KeepAlive(held)
	if err := budget.Admit(40<<20, 1); err != nil {
		t.Errorf("garbage counts against the budget: %v", err)
	}
}
