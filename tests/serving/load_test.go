package serving

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/weft/weft/tensor"
)

// endless asks the module for a loop that would take minutes.
const endless = `{"signature_name": "power", "inputs": 2147483647}`

func TestSwapsUnderLoad(t *testing.T) {
	const width, swaps = 256, 50
	model, base := perceptron(t, width, 2048, 2048, 8), t.TempDir()
	install := func(version int) { check(t, os.Symlink(model, filepath.Join(base, strconv.Itoa(version)))) }
	install(0)
	s := start(t, base, "--file_system_poll_wait_seconds=0.005", "--enable_batching")
	swap := func(version int) {
		install(version)
		await(t, "the old version has ended", func() bool {
			_, text := s.ask(t.Context(), fmt.Sprint("/v1/models/m/versions/", version-1), "")
			return strings.Contains(text, "END")
		})
	}
	var answered atomic.Int64
	// A swap collects garbage, so both measurements follow one, made after the load has stopped.
	loaded := func(from, to int) float64 {
		var done atomic.Bool
		var load sync.WaitGroup
		for protocol, call := range s.clients(t.Context(), width) {
			for range 2 {
				load.Go(func() {
					for ; !done.Load(); answered.Add(1) {
						if err := call(); err != nil {
							t.Errorf("%s: %v", protocol, err)
							return
						}
					}
				})
			}
		}
		for version := from; version < to; version++ {
			swap(version)
		}
		done.Store(true)
		load.Wait()
		swap(to)
		return s.memory()
	}
	before, after := loaded(1, 2), loaded(3, 3+swaps)
	t.Logf("%d requests; memory went from %.0f MB to %.0f MB", answered.Load(), before/1e6, after/1e6)
	if after > 1.2*before || answered.Load() < swaps {
		t.Errorf("after %d requests, memory went from %.0f to %.0f bytes", answered.Load(), before, after)
	}
}

func TestOverloadAndCancellation(t *testing.T) {
	const limit = 4
	s := start(t, moduleDir, "--max_runs=1", fmt.Sprint("--max_requests=", limit))
	ctx, disconnect := context.WithCancel(t.Context())
	var stuck sync.WaitGroup
	for range limit / 2 {
		stuck.Go(func() { s.ask(ctx, "/v1/models/m:predict", endless) })
		stuck.Go(func() { _, _ = s.predict(ctx, "power", "n", tensor.Scalar[int32](math.MaxInt32)) })
	}
	s.awaitInFlight(t, limit)

	// Nothing ends while these are sent, so each answer is a refusal that did not wait.
	before, large := s.memory(), must(tensor.New(tensor.Float32, 1<<14, 2))
	body := `{"instances": [[0, 0]` + strings.Repeat(", [0, 0]", 1<<14) + `]}`
	var flood sync.WaitGroup
	for range 32 {
		flood.Go(func() {
			for range 16 {
				code, text := s.ask(t.Context(), "/v1/models/m:predict", body)
				if _, err := s.predict(t.Context(), "", "x", large); code != 503 || grpcstatus.Code(err) != codes.Unavailable {
					t.Errorf("REST gave %d %.80s, and gRPC %v", code, text, err)
				}
			}
		})
	}
	flood.Wait()
	if grown := s.memory() - before; grown > 48<<20 {
		t.Errorf("refusing 128 MB of requests took %.0f bytes", grown)
	}

	disconnect()
	stuck.Wait()
	s.awaitInFlight(t, 0)
	if code, text := s.ask(t.Context(), "/v1/models/m:predict", `{"instances": [[0, 0]]}`); code != http.StatusOK {
		t.Errorf("afterwards, got %d %s", code, text)
	}
}

func TestTimeout(t *testing.T) {
	s := start(t, moduleDir, "--rest_api_timeout_in_ms=500")
	code, text := s.ask(t.Context(), "/v1/models/m:predict", endless)
	_, err := s.predict(t.Context(), "power", "n", tensor.Scalar[int32](math.MaxInt32))
	if code != http.StatusGatewayTimeout || grpcstatus.Code(err) != codes.DeadlineExceeded {
		t.Errorf("REST gave %d %s, and gRPC %v", code, text, err)
	}
}

func TestDraining(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	s := start(t, moduleDir, "--drain_seconds=1", "--rest_api_timeout_in_ms=3600000")
	watch := must(grpc_health_v1.NewHealthClient(s.conn).Watch(t.Context(), new(grpc_health_v1.HealthCheckRequest)))
	must(watch.Recv()) // It stays open, and must not keep the server alive.
	body, send := io.Pipe()
	answer := make(chan error, 1)
	go func() {
		response, err := s.web.Post("http://"+s.rest+"/v1/models/m:predict", "application/json", body)
		if err == nil && (response.Body.Close() != nil || response.StatusCode != http.StatusOK) {
			err = errors.New(response.Status)
		}
		answer <- err
	}()
	must(send.Write([]byte(`{"instances": `)))
	s.awaitInFlight(t, 1)
	check(t, s.command.Process.Signal(syscall.SIGTERM))
	readiness := func(want int) func() bool {
		return func() bool {
			code, _ := s.ask(t.Context(), "/readyz", "")
			return code == want
		}
	}
	await(t, "the server is not ready", readiness(http.StatusServiceUnavailable))
	health, _ := grpc_health_v1.NewHealthClient(s.conn).Check(t.Context(), new(grpc_health_v1.HealthCheckRequest))
	if health.GetStatus() == grpc_health_v1.HealthCheckResponse_SERVING {
		t.Error("gRPC's health check passes")
	}
	await(t, "the listener is closed", readiness(0))
	must(send.Write([]byte(`[[1, 2]]}`)))
	check(t, errors.Join(send.Close(), <-answer, s.wait()))
}

// BenchmarkServe has clients send one row at a time to a perceptron with 11.6 MB of weights, each as soon as its last
// is answered.
func BenchmarkServe(b *testing.B) {
	const width = 784
	model := perceptron(b, width, 1024, 1024, 1024, 10)
	for _, batching := range []bool{false, true} {
		for _, protocol := range []string{"grpc", "rest"} {
			for _, clients := range []int{1, 64} {
				b.Run(fmt.Sprintf("batching=%v/%s/clients=%d", batching, protocol, clients), func(b *testing.B) {
					call := start(b, model, fmt.Sprint("--enable_batching=", batching)).clients(b.Context(), width)[protocol]
					check(b, call())
					measure(b, clients, call)
				})
			}
		}
	}
}

func measure(b *testing.B, clients int, call func() error) {
	times := make([]time.Duration, b.N)
	var next atomic.Int64
	var load sync.WaitGroup
	b.ResetTimer()
	for range clients {
		load.Go(func() {
			for i := next.Add(1); i <= int64(b.N); i = next.Add(1) {
				began := time.Now()
				if err := call(); err != nil {
					b.Error(err)
				}
				times[i-1] = time.Since(began)
			}
		})
	}
	load.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
	slices.Sort(times)
	b.ReportMetric(times[b.N/2].Seconds()*1e3, "p50-ms")
	b.ReportMetric(times[b.N*99/100].Seconds()*1e3, "p99-ms")
}
