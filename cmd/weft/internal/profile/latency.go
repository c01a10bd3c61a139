// Package profile measures how long a model's runs take, and where the time goes.
package profile

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/session"
)

// A Runner runs a model once.
type Runner func(ctx context.Context, options ...session.RunOption) error

// A Load says how much to run.
type Load struct {
	// Runs is the number of runs, or 0 for as many as start within Duration.
	Runs     int
	Duration time.Duration
	// Callers is the number of runs at a time.
	Callers int

	started atomic.Int64
	begun   atomic.Pointer[time.Time]
}

// Fraction returns how much of the load has been run. It may be called during [Measure].
func (l *Load) Fraction() float64 {
	if l.Runs > 0 {
		return float64(l.started.Load()) / float64(l.Runs)
	}
	if begun := l.begun.Load(); begun != nil {
		return time.Since(*begun).Seconds() / l.Duration.Seconds()
	}
	return 0
}

// Latency describes the times of single runs.
type Latency struct {
	Min  time.Duration `json:"minNs"`
	Mean time.Duration `json:"meanNs"`
	P50  time.Duration `json:"p50Ns"`
	P90  time.Duration `json:"p90Ns"`
	P99  time.Duration `json:"p99Ns"`
	Max  time.Duration `json:"maxNs"`
}

// A Measurement is the outcome of a load.
type Measurement struct {
	Runs          int     `json:"runs"`
	RunsPerSecond float64 `json:"runsPerSecond"`
	Latency       Latency `json:"latency"`
}

// maxSamples bounds the times that are kept for percentiles. Past it they are a uniform sample.
const maxSamples = 1 << 20

type samples struct {
	count         int
	sum, min, max time.Duration
	kept          []time.Duration
}

func (s *samples) add(d time.Duration) {
	if s.count == 0 {
		s.min = d
	}
	s.count, s.sum, s.min, s.max = s.count+1, s.sum+d, min(s.min, d), max(s.max, d)
	if len(s.kept) < maxSamples {
		s.kept = append(s.kept, d)
	} else if i := rand.IntN(s.count); i < maxSamples {
		s.kept[i] = d
	}
}

// latency takes percentiles by nearest rank. There must be a sample.
func (s *samples) latency() Latency {
	slices.Sort(s.kept)
	percentile := func(p float64) time.Duration { return s.kept[int(math.Ceil(p*float64(len(s.kept))/100))-1] }
	return Latency{s.min, s.sum / time.Duration(s.count), percentile(50), percentile(90), percentile(99), s.max}
}

// Measure runs a load, at least once, and stops at the first error.
func Measure(ctx context.Context, run Runner, load *Load) (*Measurement, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var (
		mu      sync.Mutex
		times   samples
		callers sync.WaitGroup
	)
	begun := time.Now()
	load.begun.Store(&begun)
	for range max(load.Callers, 1) {
		callers.Go(func() {
			for ctx.Err() == nil {
				n, start := load.started.Add(1), time.Now()
				if n > 1 && (load.Runs > 0 && n > int64(load.Runs) || load.Runs == 0 && start.Sub(begun) >= load.Duration) {
					return
				}
				if err := run(ctx); err != nil {
					cancel(err)
				}
				took := time.Since(start)
				mu.Lock()
				times.add(took)
				mu.Unlock()
			}
		})
	}
	callers.Wait()
	elapsed := max(time.Since(begun), 1)
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return &Measurement{times.count, float64(times.count) / elapsed.Seconds(), times.latency()}, nil
}
