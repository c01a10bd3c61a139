package serve

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/status"
)

// route matches a model's name, its version or label, and what is asked of it.
var route = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^/v1/models/([^/:]+)(?:/versions/(\d+)|/labels/([^/:]+))?` +
		`(|/metadata|:predict|:classify|:regress)$`)
})

// ServeHTTP answers TensorFlow Serving's REST API under /v1/, the health checks /healthz and /readyz, and Prometheus at
// /metrics and /monitoring/prometheus/metrics.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.draining.Load() { // A client that kept its connection would stay with this server until it was cut off.
		w.Header().Set("Connection", "close")
	}
	var err error
	switch path := r.URL.Path; {
	case path == "/metrics" || path == "/monitoring/prometheus/metrics" || path != "" && path == s.options.MetricsPath:
		s.metrics.handler.ServeHTTP(w, r)
	case path == "/readyz" && s.draining.Load():
		err = status.Errorf(status.Unavailable, "the server is shutting down")
	case path == "/readyz" || path == "/healthz":
		writeJSON(w, http.StatusOK, []byte(`{"status": "ok"}`))
	default:
		err = s.answerREST(w, r)
	}
	if err != nil {
		writeJSON(w, httpCode(err), append(appendString([]byte(`{"error": `), errorMessage(err)), '}'))
	}
}

func writeJSON(w http.ResponseWriter, code int, body []byte) {
	body = append(body, '\n')
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(code)
	_, _ = w.Write(body) // Only a client that has gone fails this.
}

// answerREST writes a response unless it returns an error.
func (s *Server) answerREST(w http.ResponseWriter, r *http.Request) error {
	send := func(body []byte, err error) error {
		if err == nil {
			writeJSON(w, http.StatusOK, body)
		}
		return err
	}
	spec, action := parseRoute(r.URL)
	var method string
	var f func(request, context.Context, []byte) ([]byte, error)
	switch r.Method + " " + action {
	case "GET ":
		response, err := s.status(spec)
		if err != nil {
			return err
		}
		return send(json.Marshal(messageJSON{response}))
	case "GET /metadata":
		method, f = "GetModelMetadata", request.metadataJSON
	case "POST :predict":
		method, f = "Predict", request.predictJSON
	case "POST :classify":
		method, f = "Classify", request.classifyJSON
	case "POST :regress":
		method, f = "Regress", request.regressJSON
	default:
		if !strings.HasPrefix(strings.ToLower(r.URL.Path), "/v1/") {
			return status.Errorf(status.NotFound, "nothing is at %s; models are under /v1/models/", r.URL.Path)
		}
		if r.Method == http.MethodGet && strings.EqualFold(r.URL.Path, "/v1/models") {
			return errNoName
		}
		return invalid("Malformed request: %s %s", r.Method, r.URL.Path)
	}
	// The response is sent while the request still counts, so that clients who read slowly cannot pile them up.
	return s.answer(r.Context(), "rest", method, spec, func(ctx context.Context, call request) error {
		data, err := call.readBody(r)
		if err != nil {
			return err
		}
		return send(f(call, ctx, data))
	})
}

// parseRoute returns a nil spec and the action "?" for a path that is not the API's.
func parseRoute(u *url.URL) (_ *servingpb.ModelSpec, action string) {
	parts := route().FindStringSubmatch(u.EscapedPath())
	if parts == nil {
		return nil, "?"
	}
	name, _ := url.PathUnescape(parts[1]) // An escaped path is valid.
	spec := &servingpb.ModelSpec{Name: name}
	if parts[2] != "" {
		number, err := strconv.ParseInt(parts[2], 10, 64)
		if err != nil {
			return nil, "?"
		}
		spec.VersionChoice = &servingpb.ModelSpec_Version{Version: wrapperspb.Int64(number)}
	} else if label, _ := url.PathUnescape(parts[3]); label != "" {
		spec.VersionChoice = &servingpb.ModelSpec_VersionLabel{VersionLabel: label}
	}
	return spec, strings.ToLower(parts[4])
}

// readBody takes memory only as bytes arrive, so that a length that is merely declared holds none.
func (r request) readBody(from *http.Request) (data []byte, err error) {
	if from.ContentLength > int64(r.gate.maxEach) {
		return nil, r.gate.tooLarge()
	}
	var reader io.Reader = from.Body
	limit := r.gate.maxEach
	if encoding := from.Header.Get("Content-Encoding"); encoding == "gzip" {
		if reader, err = gzip.NewReader(io.LimitReader(from.Body, int64(limit))); err != nil {
			return nil, invalid("reading the request: %v", err)
		}
	} else if encoding != "" && encoding != "identity" {
		return nil, status.Errorf(status.Unimplemented, "the Content-Encoding can be gzip, but not %q", encoding)
	} else if from.ContentLength >= 0 {
		limit = int(from.ContentLength)
	}
	const firstRead, growth = 16 << 10, 4
	for err == nil {
		if len(data) == cap(data) {
			if len(data) > limit {
				return nil, r.gate.tooLarge()
			}
			size := min(max(firstRead, growth*len(data)), limit)
			if err := r.hold(size, 1); err != nil {
				return nil, err
			}
			data = append(make([]byte, 0, size+1), data...) // The spare byte finds the end, or the excess.
		}
		var n int
		n, err = reader.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
	}
	switch {
	case len(data) > limit:
		return nil, r.gate.tooLarge()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, status.Errorf(status.DeadlineExceeded, "the request did not arrive in time")
	case !errors.Is(err, io.EOF):
		return nil, invalid("reading the request: %v", err)
	}
	return data, nil
}

// messageJSON spells a message as TensorFlow Serving does: with the names of the .proto file, and with defaults.
type messageJSON struct{ proto.Message }

func (m messageJSON) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(m.Message)
}

func (r request) metadataJSON(context.Context, []byte) ([]byte, error) {
	return json.Marshal(map[string]any{
		"model_spec": messageJSON{r.spec("")}, "metadata": map[string]any{signatureField: messageJSON{r.signatures}},
	})
}

func httpCode(err error) int {
	const clientClosedRequest = 499
	if errors.Is(err, errTooLarge) {
		return http.StatusRequestEntityTooLarge
	}
	switch status.CodeOf(err) {
	case status.Cancelled:
		return clientClosedRequest
	case status.InvalidArgument, status.FailedPrecondition, status.OutOfRange:
		return http.StatusBadRequest
	case status.DeadlineExceeded:
		return http.StatusGatewayTimeout
	case status.NotFound:
		return http.StatusNotFound
	case status.AlreadyExists, status.Aborted:
		return http.StatusConflict
	case status.PermissionDenied:
		return http.StatusForbidden
	case status.ResourceExhausted:
		return http.StatusTooManyRequests
	case status.Unimplemented:
		return http.StatusNotImplemented
	case status.Unavailable:
		return http.StatusServiceUnavailable
	case status.Unauthenticated:
		return http.StatusUnauthorized
	}
	return http.StatusInternalServerError
}
