package serve

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type metrics struct {
	handler         http.Handler
	requests, loads *prometheus.CounterVec
	latency, rows   *prometheus.HistogramVec
	versions        *prometheus.GaugeVec
}

func newMetrics(g *gate) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "weft_requests_in_flight", Help: "Requests being read, waiting or running."},
		func() float64 { return float64(g.requests.Load()) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "weft_request_bytes_in_flight", Help: "The size of the requests in flight."},
		func() float64 { return float64(g.bytes.Load()) })
	return &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: add.NewCounterVec(prometheus.CounterOpts{Name: "weft_requests_total", Help: "Requests answered."},
			[]string{"model", "protocol", "method", "code"}),
		loads: add.NewCounterVec(prometheus.CounterOpts{Name: "weft_model_loads_total", Help: "Attempts to load a version."},
			[]string{"model", "code"}),
		latency: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "weft_request_duration_seconds", Help: "Time to answer a request.", Buckets: prometheus.ExponentialBuckets(1e-4, 2, 19),
		}, []string{"model", "protocol", "method"}),
		rows: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "weft_batch_rows", Help: "Rows in a batch, before padding.", Buckets: prometheus.ExponentialBuckets(1, 2, 11),
		}, []string{"model"}),
		versions: add.NewGaugeVec(prometheus.GaugeOpts{Name: "weft_model_version", Help: "1 for each version that is served."},
			[]string{"model", "version"}),
	}
}
