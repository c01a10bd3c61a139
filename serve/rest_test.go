package serve

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

const (
	estimatorDir = "../savedmodel/testdata/estimator"
	moduleDir    = "../savedmodel/testdata/module"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// echoModel has a signature for each of several dtypes that returns its input, and "pair" for two at once.
func echoModel(t testing.TB) string {
	s, pair := op.NewScope(), &savedmodel.Signature{Key: "pair"}
	signatures := []*savedmodel.Signature{pair}
	for _, dtype := range []tensor.DType{
		tensor.Float32, tensor.String, tensor.Float64, tensor.Float16, tensor.Int8, tensor.Uint64, tensor.Bool, tensor.Complex64,
	} {
		ports := []savedmodel.Port{{Name: dtype.String(), Tensor: op.Placeholder(s, dtype)}}
		signatures = append(signatures, &savedmodel.Signature{Key: dtype.String(), Inputs: ports, Outputs: ports})
		if len(pair.Inputs) < 2 {
			pair.Inputs, pair.Outputs = append(pair.Inputs, ports...), append(pair.Outputs, ports...)
		}
	}
	sess, dir := must(session.New(must(s.Finalize()))), filepath.Join(t.TempDir(), "echo")
	defer sess.Close()
	if err := savedmodel.Save(t.Context(), dir, &savedmodel.Export{Session: sess, Signatures: signatures}); err != nil {
		t.Fatal(err)
	}
	return dir
}

func start(t testing.TB, options Options) *Server {
	t.Helper()
	if options.Models == nil {
		options.Models = []*servingpb.ModelConfig{
			{Name: "line", BasePath: estimatorDir, VersionLabels: map[string]int64{"very stable": 1}},
			{Name: "module", BasePath: moduleDir}, {Name: "echo", BasePath: echoModel(t)},
		}
	}
	s, err := New(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func respond(s *Server, r *http.Request) (int, string) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w.Code, strings.TrimSpace(w.Body.String())
}

// ask sends a POST, or a GET if there is no body.
func ask(s *Server, path, body string) (int, string) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	return respond(s, httptest.NewRequest(method, "/v1/models/"+path, strings.NewReader(body)))
}

func echo(signature, rest string) string {
	return `{` + rest + `, "signature_name": "` + signature + `"}`
}

func TestAnswers(t *testing.T) {
	for _, batching := range []*servingpb.BatchingParameters{nil, {}} {
		s := start(t, Options{Batching: batching})
		for _, c := range [][3]string{
			{"line", "", `{"model_version_status":[{"version":"1","state":"AVAILABLE","status":{"error_code":"OK","error_message":""}}]}`},
			{"line:predict", `{"instances": [[2], [4.0]], "other": {"a": ["]"]}}`, `{"predictions": [[3.0],[4.0]]}`},
			{"line/versions/1:predict", `{"instances": [{"x": [2]}]}`, `{"predictions": [[3.0]]}`},
			{"line/labels/very%20stable:PREDICT", `{"inputs": [[1e0]]}`, `{"outputs": [[2.5]]}`},
			{"line:predict", echo("echo", `"instances": [{"b64": "/wA="}, "a"]`), `{"predictions": [{"b64":"/wA="},{"b64":"YQ=="}]}`},
			{"line:regress", echo("regress", `"examples": [{"x": 2.0}, {"x": [4.0], "unused": [1, true]}]`), `{"results": [3.0,4.0]}`},
			{"line:classify", echo("classify", `"context": {"x": 2.0}, "examples": [{}]`), `{"results": [[["low",-3.0],["high",3.0]]]}`},
			{"module:predict", `{"instances": [[1, 2], [0, 0]]}`, `{"predictions": [{"sum":3.0,"y":[12.0,26.0]},{"sum":0.0,"y":[10.0,20.0]}]}`},
			{"module:predict", `{"inputs": {"x": [[1, 2]]}}`, `{"outputs": {"sum":[3.0],"y":[[12.0,26.0]]}}`},
			{"module:predict", echo("add", `"inputs": 2`), `{"outputs": 2}`},
			{"module:predict", echo("add", `"inputs": 3`), `{"outputs": 5}`},
			{"echo:predict", echo("float32", `"inputs": [NaN, Infinity, -Infinity, 0.1, 1e-7, 1e30]`), `{"outputs": [NaN,Infinity,-Infinity,0.1,1e-07,1e+30]}`},
			{"echo:predict", echo("float32", `"instances": [[], []]`), `{"predictions": [[],[]]}`},
			{"echo:predict", echo("float32", `"inputs": [1435774380, 1e300, -1e300, 1e-300]`), `{"outputs": [1435774336.0,Infinity,-Infinity,0.0]}`},
			{"echo:predict", echo("string", `"inputs": {"b64": "aGk="}`), `{"outputs": "hi"}`},
			{"line:predict", echo("", `"inputs": [[2]]`), `{"outputs": [[3.0]]}`},
			{"echo:predict", echo("float64", `"inputs": 0.30000000000000004`), `{"outputs": 0.30000000000000004}`},
			{"echo:predict", echo("float16", `"inputs": [0.5, 2049]`), `{"outputs": [0.5,2048.0]}`},
			{"echo:predict", echo("int8", `"inputs": [[-128], [127]]`), `{"outputs": [[-128],[127]]}`},
			{"echo:predict", echo("uint64", `"inputs": 18446744073709551615`), `{"outputs": 18446744073709551615}`},
			{"echo:predict", echo("bool", `"inputs": [true, false]`), `{"outputs": [true,false]}`},
			{"echo:predict", echo("string", `"inputs": ["\u00e9\"\n", "<b>"]`), `{"outputs": ["é\"\n","\u003cb\u003e"]}`},
			{"echo:predict", echo("pair", `"inputs": {"string": "a", "float32": [1]}`), `{"outputs": {"float32":[1.0],"string":"a"}}`},
		} {
			if code, got := ask(s, c[0], c[1]); code != http.StatusOK || got != c[2] {
				t.Errorf("%s %s:\n got %d %s\nwant %s", c[0], c[1], code, got, c[2])
			}
		}
	}
}

func TestMetadata(t *testing.T) {
	_, got := ask(start(t, Options{}), "line/metadata", "")
	for _, want := range []string{
		`{"metadata":{"signature_def":{"signature_def":{"classify":{`, `"model_spec":{"name":"line","version":"1","signature_name":""}`,
		`"x":{"name":"x:0","dtype":"DT_FLOAT","tensor_shape":{"dim":[{"size":"-1","name":""},{"size":"1","name":""}],"unknown_rank":false}}`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s\nlacks %s", got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	s := start(t, Options{MaxRequestBytes: 1 << 20})
	for _, c := range []struct {
		path, body string
		code       int
		says       string
	}{
		{"half:predict", "{}", 404, "Servable not found for request: Latest(half)"},
		{"line/versions/2:predict", "{}", 404, "Specific(line, 2)"},
		{"half", "", 404, "Could not find any versions of model half"},
		{"line/versions/2", "", 404, "Could not find version 2"},
		{"line/labels/canary:predict", "{}", 400, "Unrecognized servable version label: canary"},
		{"line:train", "{}", 400, "Malformed request: POST"},
		{"line:predict", "", 400, "Malformed request: GET"},
		{"line/versions/99999999999999999999", "", 400, "Malformed"},
		{"line:predict", "{}", 400, "either"},
		{"line:predict", `{"inputs": 1, "instances": 1}`, 400, "either"},
		{"line:predict", `{"instances": []}`, 400, "empty"},
		{"line:predict", `{"instances": [[1]]} x`, 400, "expected the end"},
		{"line:predict", `{"instances": [[1]`, 400, "does not end"},
		{"line:predict", `{"signature_name": "\`, 400, "does not end"},
		{"line:predict", `{"instances": [[1],]}`, 400, "equally deep"},
		{"line:predict", `{"instances": [1, [1]]}`, 400, "equally deep"},
		{"line:predict", `{"instances": [[1], [1, 2]]}`, 400, "has 2 items"},
		{"line:predict", `{"instances": [["1"]]}`, 400, "expected a value"},
		{"line:predict", `{"instances": [{"y": [1]}]}`, 400, "not an input"},
		{"line:predict", `{"instances": [[1, 2]]}`, 400, "should be float32[?,1]"},
		{"line:predict", `{"inputs": ` + strings.Repeat("[", 1e5) + strings.Repeat("]", 1e5) + `}`, 400, "too deep"},
		{"line:predict", echo("other", `"inputs": 1`), 400, "no signature"},
		{"line:regress", `{"examples": [{"x": 1.0}]}`, 400, "needs a signature from"},
		{"line:regress", echo("regress", `"examples": []`), 400, "no examples"},
		{"line:regress", echo("regress", `"examples": [{"x": [1, "a"]}]`), 400, "both strings and numbers"},
		{"line:regress", echo("regress", `"examples": [{"id": [1, 9223372036854775808]}]`), 400, "are int64"},
		{"line:regress", echo("regress", `"examples": [{"x": [1, null]}]`), 400, "cannot be the value"},
		{"line:regress", echo("regress", `"examples": [{"x": [[1]]}]`), 400, "expected a value"},
		{"line:regress", echo("regress", `"examples": {"x": 1.0}`), 400, "expected '['"},
		{"line:predict", `{"signature_name": 5, "inputs": [[1]]}`, 400, "expected"},
		{"echo:predict", echo("int8", `"inputs": 128`), 400, "not of type int8"},
		{"echo:predict", echo("int8", `"inputs": 1.5`), 400, "not of type int8"},
		{"echo:predict", echo("string", `"inputs": {"b64": "?"}`), 400, "base64"},
		{"echo:predict", echo("complex64", `"inputs": 1`), 400, "use gRPC"},
		{"echo:predict", echo("pair", `"inputs": [1]`), 400, "expected an object"},
		{"echo:predict", echo("pair", `"inputs": {"string": "a"}`), 400, "is missing"},
		{"echo:predict", echo("pair", `"instances": [{"string": "a", "float32": 1}, {"string": "a"}]`), 400, "every instance"},
		{"module:predict", echo("unsupported", `"inputs": [[1, 2]]`), 501, "NcclBroadcast"},
		{"line:predict", strings.Repeat(" ", 1<<20+1), 413, "the limit is 1048576 bytes"},
		{"echo:predict", echo("float64", `"inputs": [0`+strings.Repeat(",0", 2e5)+`]`), 413, "too large"},
		{"line:regress", echo("regress", `"context": {"a": "`+strings.Repeat("a", 1e5)+`"}, "examples": [{}`+strings.Repeat(",{}", 99)+`]`), 413, "too large"},
	} {
		code, got := ask(s, c.path, c.body)
		if code != c.code || !strings.HasPrefix(got, `{"error": "`) || !strings.Contains(got, c.says) {
			t.Errorf("%s %.80s: got %d %s, want %d %s", c.path, c.body, code, got, c.code, c.says)
		}
	}
	if requests, size := s.gate.requests.Load(), s.gate.bytes.Load(); requests != 0 || size != 0 {
		t.Errorf("%d requests and %d bytes are still held", requests, size)
	}
}

func TestDrainingClosesConnections(t *testing.T) {
	s := start(t, Options{Models: configure(estimatorDir, "")})
	for _, want := range []string{"", "close"} {
		w := httptest.NewRecorder()
		s.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/models/m:predict", strings.NewReader(`{"inputs": [[2]]}`)))
		if got := w.Header().Get("Connection"); w.Code != http.StatusOK || got != want {
			t.Errorf("got %d with the Connection %q, want %q", w.Code, got, want)
		}
		s.Drain()
	}
}

func TestCompressedBodies(t *testing.T) {
	const limit = 100 << 10
	s, body := start(t, Options{MaxRequestBytes: limit}), `{"inputs": [[2]]}`
	for size, want := range map[int]int{limit: 200, limit + 1: 413, 100 * limit: 413} {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		must(w.Write([]byte(body + strings.Repeat(" ", size-len(body)))))
		w.Close()
		r := httptest.NewRequest(http.MethodPost, "/v1/models/line:predict", &packed)
		r.Header.Set("Content-Encoding", "gzip")
		if code, got := respond(s, r); code != want {
			t.Errorf("%d bytes gave %d %s", size, code, got)
		}
	}
}

func FuzzREST(f *testing.F) {
	s := start(f, Options{})
	f.Add(echo("pair", `"instances": [{"string": {"b64": "YQ=="}, "float32": [[NaN, 1e3]]}]`))
	f.Add(echo("classify", `"context": {"a": ["\n"]}, "examples": [{"x": 2.0}]`))
	f.Fuzz(func(t *testing.T, body string) {
		for _, path := range []string{"echo:predict", "line:classify"} {
			if code, got := ask(s, path, body); code >= 500 {
				t.Errorf("%s: %d %s", path, code, got)
			}
		}
	})
}
