package optimize_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/weft/weft/op"
	"github.com/weft/weft/status"
)

func TestJoinedLookupsCheckIndices(t *testing.T) {
	m := newModel(1)
	indices := m.indices(5, 3)
	parts := edges{op.Gather(m.Scope, m.weight(5, 2), indices), op.Gather(m.Scope, m.weight(1, 2), indices)}
	joined := op.ConcatV2(m.Scope, parts, op.Const(m.Scope, 1))
	_, err := m.session(t).Run(t.Context(), m.feeds, edges{joined})
	if !errors.Is(err, status.InvalidArgument) || !strings.Contains(err.Error(), "is not in [0, 1)") {
		t.Errorf("got %v, want an index out of range", err)
	}
}
