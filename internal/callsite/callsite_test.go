package callsite

import "testing"

func record() Stack { return Here() }

func TestSite(t *testing.T) {
	if got, want := record().Site(), "callsite_test.go:8"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := Stack(nil).Site(); got != "" {
		t.Errorf("an empty stack has the site %q", got)
	}
}
