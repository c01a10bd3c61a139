package catalog

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheManualIsCurrent(t *testing.T) {
	saved, err := os.ReadFile("../../../../docs/ops.md")
	var page strings.Builder
	if err == nil {
		err = WriteMarkdown(&page, All())
	}
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(saved), "\r\n", "\n"), page.String()); diff != "" {
		t.Errorf("docs/ops.md is stale; run go generate ./cmd/weft\n%s", diff)
	}
}

func TestAbbreviate(t *testing.T) {
	for dtypes, want := range map[string]string{
		"":                                      "",
		"float32 float64":                       "float32 float64",
		"bool float16 bfloat16 float32 float64": "floats bool",
		"int8 int16 int32 int64 uint8":          "signed uint8",
		"int16 int32 int64":                     "index int16",
	} {
		if got := Abbreviate(strings.Fields(dtypes)); got != want {
			t.Errorf("Abbreviate(%s) = %q, want %q", dtypes, got, want)
		}
	}
}
