package serve

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func limits(text string) (*batchLimits, error) {
	p := new(servingpb.BatchingParameters)
	if err := prototext.Unmarshal([]byte(text), p); err != nil {
		panic(err)
	}
	return newBatchLimits(p)
}

func TestBatching(t *testing.T) {
	type rows = [][]int32
	const (
		bad      = -1 // fails a run
		summed   = -2 // makes a run return a scalar
		hasty    = -3 // is sent with a deadline that passes while it waits
		hopeless = -4 // is sent with a deadline that passes while it runs
	)
	const base = "max_batch_size { value: 4 } batch_timeout_micros { value: 1000 } num_batch_threads { value: 1 } "
	for _, c := range []struct {
		name, parameters string
		requests, runs   rows
		failures         map[int]status.Code
	}{
		{"joins until full", "", rows{{1}, {2, 3}, {4}, {5, 6}, {7, 8, 9}}, rows{{1, 2, 3, 4}, {5, 6}, {7, 8, 9}}, nil},
		{"too large to join", "", rows{{1}, {2, 3, 4, 5, 6}}, rows{{2, 3, 4, 5, 6}, {1}}, nil},
		{"pads", "allowed_batch_sizes: [1, 4]", rows{{1}, {2}}, rows{{1, 2, 1, 1}}, nil},
		{"one bad request", "", rows{{1}, {bad}}, rows{{1, bad}, {1}, {bad}}, map[int]status.Code{1: status.InvalidArgument}},
		{"outputs without rows", "", rows{{1}, {summed}}, rows{{1, summed}, {1}, {summed}}, nil},
		{"leaves the queue", "", rows{{1}, {hasty}, {2}}, rows{{1, 2}}, map[int]status.Code{1: status.DeadlineExceeded}},
		{"cancels the run", "", rows{{hopeless}}, rows{{hopeless}}, map[int]status.Code{0: status.DeadlineExceeded}},
		{
			"full queue", "max_enqueued_batches { value: 1 }", rows{{1, 2, 3, 4}, {5, 6, 7}, {8, 9}},
			rows{{1, 2, 3, 4}, {5, 6, 7}}, map[int]status.Code{2: status.Unavailable},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				runs := make(chan []int32, 16)
				model := func(ctx context.Context, _ *savedmodel.Signature, args []*tensor.Dense) ([]*tensor.Dense, error) {
					data := tensor.MustData[int32](args[0])
					runs <- data
					switch time.Sleep(time.Second); {
					case slices.Contains(data, bad):
						return nil, invalid("bad")
					case slices.Contains(data, summed):
						return []*tensor.Dense{tensor.Scalar[int32](summed)}, nil
					case slices.Contains(data, hopeless):
						<-ctx.Done()
					}
					return args, nil
				}
				ports := []savedmodel.Port{{Spec: tensor.Spec{DType: tensor.Int32}}}
				s, b := &savedmodel.Signature{Inputs: ports, Outputs: ports}, newBatcher(must(limits(base+c.parameters)), model, func(float64) {})
				for i, data := range c.requests {
					go func() {
						patience, isSet := map[int32]time.Duration{hasty: time.Microsecond, hopeless: time.Minute}[data[0]]
						if !isSet {
							patience = time.Hour
						}
						ctx, cancel := context.WithTimeout(t.Context(), patience)
						defer cancel()
						got, err := b.run(ctx, s, []*tensor.Dense{tensor.Vector(data...)})
						if status.CodeOf(err) != c.failures[i] || err == nil && !slices.Equal(tensor.MustData[int32](got[0]), data) {
							t.Errorf("request %d got %v, %v", i, got, err)
						}
					}()
					synctest.Wait()
				}
				time.Sleep(2 * time.Minute)
				var got rows
				for len(runs) > 0 {
					got = append(got, <-runs)
				}
				if diff := cmp.Diff(c.runs, got, cmpopts.SortSlices(slices.Compare[[]int32])); diff != "" || b.queued != 0 {
					t.Errorf("%d rows are queued\n%s", b.queued, diff)
				}
			})
		})
	}
}

func TestBatchingParametersAreChecked(t *testing.T) {
	for _, text := range []string{
		"max_batch_size { value: 0 }", "batch_timeout_micros { value: -1 }", "num_batch_threads {}", "allowed_batch_sizes: [8]",
		"max_batch_size { value: 2 } allowed_batch_sizes: [4, 2]",
	} {
		if _, err := limits(text); status.CodeOf(err) != status.InvalidArgument {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
