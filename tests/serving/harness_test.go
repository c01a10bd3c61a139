// Package serving tests the real weft binary as a server, on loopback.
package serving

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

const (
	estimatorDir = "../../savedmodel/testdata/estimator"
	moduleDir    = "../../savedmodel/testdata/module"
	prediction   = "/tensorflow.serving.PredictionService/"
	management   = "/tensorflow.serving.ModelService/"
)

var binary string

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "weft-serving"))
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "weft.exe")
	if out, err := exec.Command("go", "build", "-o", binary, "../../cmd/weft").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, text string) string {
	name := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

type server struct {
	command    *exec.Cmd
	wait       func() error
	rest, grpc string // addresses
	web        *http.Client
	conn       *grpc.ClientConn
}

func start(t testing.TB, args ...string) *server {
	t.Helper()
	command := exec.CommandContext(t.Context(), binary, append([]string{"serve", "--port=-1", "--rest_api_port=-1", "--model_name=m"}, args...)...)
	logs := must(command.StderrPipe())
	check(t, command.Start())
	s := &server{command: command, wait: sync.OnceValue(command.Wait), web: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}}
	t.Cleanup(func() { _ = s.wait() })
	lines, seen := bufio.NewScanner(logs), ""
	for s.rest == "" {
		if !lines.Scan() {
			t.Fatalf("the server did not start:%s", seen)
		}
		seen += "\n" + lines.Text()
		var entry struct{ Protocol, Address string }
		if _ = json.Unmarshal(lines.Bytes(), &entry); entry.Protocol == "grpc" {
			s.grpc = entry.Address
		} else {
			s.rest = entry.Address
		}
	}
	go func() { _, _ = io.Copy(io.Discard, logs) }()
	s.conn = must(grpc.NewClient(s.grpc, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
	t.Cleanup(func() { s.conn.Close() })
	return s
}

// ask sends a POST, or a GET if there is no body. A request that fails has the code 0.
func (s *server) ask(ctx context.Context, path, body string) (int, string) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	response, err := s.web.Do(must(http.NewRequestWithContext(ctx, method, "http://"+s.rest+path, strings.NewReader(body))))
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, strings.TrimSpace(string(text))
}

func (s *server) predict(ctx context.Context, signature, input string, value *tensor.Dense) (*servingpb.PredictResponse, error) {
	out := new(servingpb.PredictResponse)
	return out, s.conn.Invoke(ctx, prediction+"Predict", &servingpb.PredictRequest{
		ModelSpec: &servingpb.ModelSpec{Name: "m", SignatureName: signature}, Inputs: map[string]*tfpb.TensorProto{input: value.Proto()},
	}, out)
}

// metric returns the value of a series, or 0 if there is none.
func (s *server) metric(series string) float64 {
	_, text := s.ask(context.Background(), "/metrics", "")
	if match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (.*)$`).FindStringSubmatch(text); match != nil {
		return must(strconv.ParseFloat(match[1], 64))
	}
	return 0
}

// memory returns the bytes that the server's Go runtime has not given back.
func (s *server) memory() float64 {
	return s.metric("go_memstats_sys_bytes") - s.metric("go_memstats_heap_released_bytes")
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (s *server) awaitInFlight(t testing.TB, n float64) {
	t.Helper()
	await(t, fmt.Sprint(n, " requests are in flight"), func() bool { return s.metric("weft_requests_in_flight") == n })
}

// perceptron saves a model from x to y with dense layers between the given widths.
func perceptron(t testing.TB, widths ...int) string {
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(-1, widths[0])))
	y := x
	var initialisers []*graph.Operation
	for i, width := range widths[1:] {
		shape := op.Const(s, []int32{int32(widths[i]), int32(width)})
		w := op.VarHandleOp(s, tensor.Float32, tensor.ShapeOf(widths[i], width))
		value := op.Mul(s, op.RandomStandardNormal(s, shape, tensor.Float32), op.Const(s, float32(1)/32))
		initialisers = append(initialisers, op.AssignVariableOp(s, w, value))
		y = op.Relu(s, op.MatMul(s, y, op.ReadVariableOp(s, w, tensor.Float32)))
	}
	sess, dir := must(session.New(must(s.Finalize()))), t.TempDir()
	defer sess.Close()
	must(sess.Run(t.Context(), nil, nil, session.Targets(initialisers...)))
	check(t, savedmodel.Save(t.Context(), dir, &savedmodel.Export{Session: sess, Signatures: []*savedmodel.Signature{{
		Key: "serving_default", Inputs: []savedmodel.Port{{Name: "x", Tensor: x}}, Outputs: []savedmodel.Port{{Name: "y", Tensor: y}},
	}}}))
	return dir
}

// clients returns a function for each protocol that asks a perceptron about one row.
func (s *server) clients(ctx context.Context, width int) map[string]func() error {
	row := make([]float32, width)
	for i := range row {
		row[i] = rand.Float32()
	}
	value, body := must(tensor.FromSlice(row, 1, width)), fmt.Sprintf(`{"instances": [%s]}`, must(json.Marshal(row)))
	return map[string]func() error{
		"grpc": func() error {
			_, err := s.predict(ctx, "", "x", value)
			return err
		},
		"rest": func() error {
			if code, text := s.ask(ctx, "/v1/models/m:predict", body); code != http.StatusOK {
				return fmt.Errorf("%d %s", code, text)
			}
			return nil
		},
	}
}
