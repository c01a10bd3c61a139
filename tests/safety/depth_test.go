package safety_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/importer"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
)

// library returns a graph whose "y" calls the first of n functions. Each calls the one that next names so many times.
func library(n, calls int, next func(i int) int) string {
	var text strings.Builder
	text.WriteString(`node { name: "x" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
		attr { key: "value" value { tensor { dtype: DT_FLOAT } } } }
		node { name: "y" op: "f0" input: "x" } library {`)
	for i := range n {
		fmt.Fprintf(&text, `function { signature { name: "f%d" input_arg { name: "a" type: DT_FLOAT }
			output_arg { name: "b" type: DT_FLOAT } }`, i)
		last := "a"
		for call := 0; call < calls && next(i) < n; call++ {
			fmt.Fprintf(&text, `node_def { name: "c%d" op: "f%d" input: %q }`, call, next(i), last)
			last = fmt.Sprintf("c%d:b:0", call)
		}
		fmt.Fprintf(&text, `ret { key: "b" value: %q } }`, last)
	}
	return text.String() + "}"
}

func TestDepthIsBounded(t *testing.T) {
	following, same := func(i int) int { return i + 1 }, func(i int) int { return i }
	attribute := strings.Repeat(`attr { key: "f" value { func { `, 100_000) + strings.Repeat("} } }", 100_000)
	for name, c := range map[string]struct {
		text    string
		timeout time.Duration
		want    status.Code
	}{
		"deep calls":      {library(1000, 1, following), time.Minute, status.OK},
		"recursion":       {library(1, 2, same), time.Minute, status.ResourceExhausted},
		"doubling calls":  {library(60, 2, following), 50 * time.Millisecond, status.DeadlineExceeded},
		"nested messages": {"node {" + attribute + "}", time.Minute, status.InvalidArgument},
	} {
		t.Run(name, func(t *testing.T) {
			g, err := importer.FromBytes(t.Context(), []byte(c.text))
			if err == nil {
				sess := must(session.New(g))
				defer sess.Close()
				ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
				defer cancel()
				_, err = sess.RunNames(ctx, nil, []string{"y"})
			}
			if status.CodeOf(err) != c.want {
				t.Errorf("got %v (%.300v), want %v", status.CodeOf(err), err, c.want)
			}
		})
	}
}
