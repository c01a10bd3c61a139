package export

import (
	"testing"

	"github.com/weft/weft/opdef"
)

// Package tests/ops holds the rules to TensorFlow's results.

func TestRulesNameOps(t *testing.T) {
	for opType := range rules() {
		if opdef.Lookup(opType) == nil {
			t.Errorf("there is a rule for %s, which is no op", opType)
		}
	}
}
