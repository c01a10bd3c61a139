package kernel_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A registered kernel takes the place of the built-in one for the dtypes that it names.
func Example() {
	err := kernel.Register(kernel.Def{
		Op:    "Square",
		Types: []kernel.Constraint{{Attr: "T", Allowed: []tensor.DType{tensor.Uint8}}},
		New: func(*kernel.Node) (kernel.Func, error) {
			return func(c *kernel.Call) error {
				out, err := c.Reuse(0, c.In(0).Dims(), 0)
				if err != nil {
					return err
				}
				for i, v := range kernel.In[uint8](c, 0) {
					tensor.MustData[uint8](out)[i] = uint8(min(int(v)*int(v), 255))
				}
				return nil
			}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Uint8)
	saturated := op.Square(s, x)
	sess, err := session.New(s.Graph())
	if err != nil {
		log.Fatal(err)
	}
	defer sess.Close()
	fmt.Println(sess.Run(context.Background(), session.Feeds{x: tensor.Vector[uint8](3, 20)}, []graph.Tensor{saturated}))
	// Output: [uint8[2] [9 255]] <nil>
}

// with runs f, twice, as the kernel of a node whose inputs are a feed, a temporary that dies there, a temporary that
// is fetched too, and a constant. It returns the node's first output in the second run.
func with(t *testing.T, f kernel.Func) (*tensor.Dense, error) {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(kernel.Register(kernel.Def{Op: "AddN", New: func(*kernel.Node) (kernel.Func, error) { return f, nil }}))
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Int32)
	fetched := op.Abs(s, x)
	y := op.AddN(s, []graph.Tensor{x, op.Neg(s, x), fetched, op.Const(s, []int32{7, 8})})
	sess, err := session.New(s.Graph())
	must(err)
	defer sess.Close()
	var out []*tensor.Dense
	for range 2 {
		fed := tensor.Vector[int32](1, 2)
		if out, err = sess.Run(t.Context(), session.Feeds{x: fed}, []graph.Tensor{y, fetched}); err != nil {
			return nil, err
		}
		if want := tensor.Vector[int32](1, 2); !fed.Equal(want) || !out[1].Equal(want) {
			t.Fatalf("the kernel changed a feed or another fetch: %v, %v", fed, out[1])
		}
		clear(fed.Bytes())
	}
	return out[0], nil
}

func TestOnlyDyingTemporariesAreReused(t *testing.T) {
	for i, want := range []bool{false, true, false, false} {
		_, err := with(t, func(c *kernel.Call) error {
			out, err := c.Copy(0, i)
			if got := &out.Bytes()[0] == &c.In(i).Bytes()[0]; got != want || !out.Equal(c.In(i)) {
				t.Errorf("input %d: reused is %v, and the copy is %v", i, got, out)
			}
			clear(out.Bytes())
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestKeptTensorsOutliveTheRun(t *testing.T) {
	for i, want := range [][]int32{{1, 2}, {-1, -2}, {1, 2}, {7, 8}} {
		var kept *tensor.Dense
		got, err := with(t, func(c *kernel.Call) (err error) {
			if kept == nil {
				kept, err = c.Keep(c.In(i))
			}
			return errors.Join(err, c.Set(0, kept))
		})
		if err != nil || !got.Equal(tensor.Vector(want...)) {
			t.Errorf("input %d: got %v, %v", i, got, err)
		}
	}
}

func TestDerivedIsBuiltOnceForConstants(t *testing.T) {
	type key struct{}
	for i, want := range map[int]int{0: 2, 3: 1} {
		builds := 0
		_, err := with(t, func(c *kernel.Call) error {
			_, err := kernel.Derived(c, c.In(i), key{}, func() (int, error) { builds++; return 0, nil })
			return errors.Join(err, c.View(0, 0, 1, 1))
		})
		if err != nil || builds != want {
			t.Errorf("input %d: %d builds, want %d; %v", i, builds, want, err)
		}
	}
}

func TestFaultsFailTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		f    kernel.Func
		code status.Code
	}{
		"panic":     {func(*kernel.Call) error { panic("oops") }, status.Internal},
		"no output": {func(*kernel.Call) error { return nil }, status.Internal},
		"dtype":     {func(c *kernel.Call) error { return c.Set(0, tensor.Scalar("a")) }, status.InvalidArgument},
		"view":      {func(c *kernel.Call) error { return c.View(0, 0, 1, 2) }, status.InvalidArgument},
		"negative":  {func(c *kernel.Call) error { _, err := c.Out(0, -1); return err }, status.InvalidArgument},
		"huge":      {func(c *kernel.Call) error { _, err := kernel.Scratch[int](c, 1<<50); return err }, status.ResourceExhausted},
		"files":     {func(c *kernel.Call) error { _, err := c.Files(); return err }, status.PermissionDenied},
	} {
		if _, err := with(t, c.f); !errors.Is(err, c.code) || !strings.Contains(err.Error(), `"AddN"`) {
			t.Errorf("%s: got %v, want %v", name, err, c.code)
		}
	}
}
