package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weft/weft/cmd/weft/internal/profile"
	"github.com/weft/weft/session"
)

const (
	// warmUpRuns is enough for a session to specialise its plan to the shapes of the feeds.
	warmUpRuns = 5
	// The steps of this many runs are timed, unless they take longer than profileTime.
	profiledRuns = 50
	profileTime  = 500 * time.Millisecond
	maxCallers   = 4096
)

// A benchReport is what weft bench prints.
type benchReport struct {
	Inputs         map[string]string `json:"inputs"`
	InstructionSet string            `json:"instructionSet"`
	Threads        int               `json:"threads"`
	Concurrency    int               `json:"concurrency"`
	Load           time.Duration     `json:"loadNs"`
	FirstRun       time.Duration     `json:"firstRunNs"`
	*profile.Measurement
	FLOPs  float64 `json:"flops"`
	Memory struct {
		Heap        uint64 `json:"heapBytes"`
		State       uint64 `json:"stateBytes"`
		Temporaries uint64 `json:"temporaryBytes"`
		PerRun      uint64 `json:"allocatedBytesPerRun"`
	} `json:"memory"`
	Ops   []*profile.Cost `json:"ops"`
	Steps []*profile.Cost `json:"steps"`
}

func newBench() *cobra.Command {
	var (
		flags  = modelFlags{random: true}
		load   profile.Load
		top    uint
		trace  string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "bench MODEL",
		Short: "Measure a model's latency, throughput and memory, and its costliest ops",
		Long: `Measure a model's latency, throughput and memory, and list its costliest ops.

Feeds are as for weft run, and inputs that are not fed get random values. Steps are timed
in runs of their own, so timing them does not slow the runs that are measured.`,
		Example: `  weft bench examples/model --feed 'point=random[256,2]'
  weft bench model.onnx --threads 1 --concurrency 8 --duration 10s
  weft bench frozen.pb --trace trace.json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if load.Runs < 0 || load.Duration <= 0 || load.Callers < 1 || load.Callers > maxCallers {
				return invalid("--runs and --duration must be positive, and --concurrency from 1 to %d", maxCallers)
			}
			r, steps, err := benchmark(cmd, &flags, args[0], &load)
			if err == nil && trace != "" {
				err = writeFile(cmd, trace, steps.WriteTrace)
			}
			if err != nil {
				return err
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), r)
			}
			return r.page(top).writeTo(cmd.OutOrStdout())
		},
	}
	flags.addLoading(cmd)
	flags.addSelection(cmd)
	flags.addRunning(cmd)
	cmd.Flags().DurationVar(&load.Duration, "duration", 2*time.Second, "how long to measure")
	cmd.Flags().IntVarP(&load.Runs, "runs", "n", 0, "measure this many runs, in place of a duration")
	cmd.Flags().IntVarP(&load.Callers, "concurrency", "c", 1, "the number of runs at a time")
	cmd.Flags().UintVar(&top, "top", 10, "how many ops and steps to list")
	cmd.Flags().StringVar(&trace, "trace", "", "write one run's steps to `FILE`, for Perfetto or chrome://tracing")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every op and step")
	cmd.MarkFlagsMutuallyExclusive("runs", "duration")
	return cmd
}

// discard runs c for its time alone.
func (c *call) discard(ctx context.Context, options ...session.RunOption) error {
	_, err := c.run(ctx, options...)
	return err
}

// profile times the steps of c, once it is warm.
func (c *call) profile(cmd *cobra.Command) (*profile.Profile, error) {
	return spinning(cmd, "timing steps", func() (*profile.Profile, error) {
		if _, err := profile.Measure(cmd.Context(), c.discard, &profile.Load{Runs: warmUpRuns}); err != nil {
			return nil, err
		}
		return profile.Record(cmd.Context(), c.discard, profiledRuns, profileTime)
	})
}

func benchmark(cmd *cobra.Command, flags *modelFlags, path string, load *profile.Load) (*benchReport, *profile.Profile, error) {
	m, err := flags.open(cmd, path)
	if err != nil {
		return nil, nil, err
	}
	defer m.Close()
	c, err := flags.prepare(cmd, m)
	if err != nil {
		return nil, nil, err
	}
	r := &benchReport{
		Inputs: map[string]string{}, InstructionSet: session.InstructionSet(), Concurrency: load.Callers, Load: flags.loadTime,
		Threads: min(cmp.Or(flags.threads, runtime.GOMAXPROCS(0)), runtime.GOMAXPROCS(0)),
	}
	for i, p := range c.signature.Inputs {
		r.Inputs[p.Name] = c.args[i].Spec().String()
	}
	start := time.Now()
	if err := c.discard(cmd.Context()); err != nil {
		return nil, nil, err
	}
	r.FirstRun = time.Since(start)
	steps, err := c.profile(cmd)
	if err != nil {
		return nil, nil, err
	}
	r.Ops, r.Steps = steps.Ops, steps.Steps
	for _, op := range r.Ops {
		r.FLOPs += op.FLOPs
	}

	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for range warmUpRuns {
		err = cmp.Or(err, c.discard(cmd.Context()))
	}
	runtime.ReadMemStats(&after)
	if err != nil {
		return nil, nil, err
	}
	stop := showProgress(cmd, "measuring", load.Fraction)
	r.Measurement, err = profile.Measure(cmd.Context(), c.discard, load)
	stop()
	r.Memory.PerRun = (after.TotalAlloc - before.TotalAlloc) / warmUpRuns
	held := m.Session().Memory()
	runtime.GC()
	runtime.ReadMemStats(&after)
	r.Memory.Heap, r.Memory.State, r.Memory.Temporaries = after.HeapAlloc, uint64(held.State), uint64(held.Temporaries)
	return r, steps, err
}

// brief writes a duration to three or four digits.
func brief(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

func (r *benchReport) page(top uint) *page {
	p, l := new(page), r.Latency
	p.line("%s, %d at a time, on %s with %s", count(r.Runs, "run"), r.Concurrency, count(r.Threads, "thread"), r.InstructionSet)
	for _, name := range slices.Sorted(maps.Keys(r.Inputs)) {
		p.row("input", name+" "+r.Inputs[name])
	}
	p.row("start", fmt.Sprintf("load %s, first run %s", brief(r.Load), brief(r.FirstRun)))
	p.row("latency", fmt.Sprintf("p50 %s, p90 %s, p99 %s (min %s, mean %s, max %s)",
		brief(l.P50), brief(l.P90), brief(l.P99), brief(l.Min), brief(l.Mean), brief(l.Max)))
	throughput := humanize.CommafWithDigits(r.RunsPerSecond, 1) + " runs/s"
	if r.FLOPs > 0 {
		throughput += fmt.Sprintf(", %.1f GFLOP/s", r.FLOPs*r.RunsPerSecond/1e9)
	}
	p.row("throughput", throughput)
	p.row("memory", fmt.Sprintf("%s of heap, with %s of state and %s of temporaries; %s allocated a run",
		humanize.IBytes(r.Memory.Heap), humanize.IBytes(r.Memory.State), humanize.IBytes(r.Memory.Temporaries),
		humanize.IBytes(r.Memory.PerRun)))
	table := func(title string, costs []*profile.Cost, more ...string) {
		if costs = costs[:min(top, uint(len(costs)))]; len(costs) == 0 {
			return
		}
		p.line("\n%s", title)
		p.row(append([]string{"time", "share", "calls", "GFLOP/s", "op"}, more...)...)
		for _, c := range costs {
			rate := "-"
			if c.FLOPs > 0 {
				rate = strconv.FormatFloat(c.GFLOPS(), 'f', 1, 64)
			}
			share, calls := fmt.Sprintf("%.1f%%", 100*c.Share), humanize.FtoaWithDigits(c.Calls, 1)
			p.row(brief(c.Time), share, calls, rate, c.Op, c.Output, c.Name)
		}
	}
	table("Costliest ops", r.Ops)
	table("Costliest steps", r.Steps, "output", "name")
	return p
}
