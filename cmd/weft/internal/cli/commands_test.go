package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/weft/weft/cmd/weft/internal/npy"
	"github.com/weft/weft/cmd/weft/internal/summary"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/tensor"
)

const (
	exampleModel  = "../../../../examples/model"
	trainingGraph = "testdata/training.pbtxt"
	points        = "point=[[0.5,0.5],[-0.5,-0.5]]"
)

type outcome struct {
	status         int
	stdout, stderr string
}

func execute(t *testing.T, args ...string) outcome {
	var stdout, stderr strings.Builder
	status := Main(t.Context(), args, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// succeed returns the standard output of a command that must not fail.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	o := execute(t, args...)
	if o.status != 0 {
		t.Fatalf("weft %s: exit status %d\n%s", strings.Join(args, " "), o.status, o.stderr)
	}
	return o.stdout
}

func parsed[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func contentsOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func scratchFile(t *testing.T, name, contents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOutput(t *testing.T) {
	net := scratchFile(t, "net.pbtxt", `op { type: "Relu" input: "data" output: "y" } external_output: "y"`)
	unknown := scratchFile(t, "custom.pbtxt", `node { name: "a" op: "Mine" } node { name: "b" op: "Yours\033[2J" }`)
	for _, c := range []struct {
		args []string
		says string
	}{
		{[]string{"run", exampleModel, "-f", points, "--fetch", "quadrant"}, "quadrant: int64[2] [1 3]\n"},
		{[]string{"run", exampleModel + "/saved_model.pb", "-s", "serve", "-f", points, "--json"},
			`{"quadrant":[1,3],"scores":[[0.99`},
		{[]string{"run", trainingGraph, "-f", "x=[1,10]", "--json"}, `{"y":[[33]]}`},
		{[]string{"run", trainingGraph, "-f", "x:0=[1,10]", "-f", "offset=NaN", "--json"}, `{"y":[["NaN"]]}`},
		{[]string{"run", trainingGraph, "-f", "product=[5]", "--fetch", "y:0", "--json"}, `{"y:0":[[6]]}`},
		{[]string{"run", trainingGraph, "--setup", "w/Assign", "--fetch", "w", "--json"}, `{"w":[[2],[3]]}`},
		{[]string{"run", trainingGraph, "-f", `tag={"b64":"/w=="}`, "--fetch", "tag", "--json"}, `{"tag":{"b64":"/w=="}}`},
		{[]string{"run", trainingGraph, "--random"}, "y: float32[1,1]"},
		{[]string{"inspect", exampleModel}, "Signature serving_default: can run\n  input   point     float32[?,2]\n"},
		{[]string{"inspect", trainingGraph, "--fetch", "on_tpu"}, "no kernel: TopKUnique"},
		{[]string{"inspect", unknown}, `unknown ops: Mine, Yours\x1b[2J`},
		{[]string{"inspect", net}, "cannot run\n  input   data\n  output  y\n"},
		{[]string{"inspect", net, "-f", "data=zeros[2]"}, "output  y     float32[2]"},
		{[]string{"bench", exampleModel, "-n", "3"}, "3 runs, 1 at a time"},
		{[]string{"view", trainingGraph, "--dot"}, `[label="product\nMatMul\n/gpu:0"]`},
		{[]string{"view", exampleModel, "--timings", "-o", "-"}, `"time":`},
		{[]string{"ops", "MatMul"}, "transpose_a  bool = false"},
		{[]string{"ops", "MatMul", "--json"}, `"gradient": true`},
		{[]string{"ops", "relu6"}, "Relu6Grad"},
		{[]string{"ops", "--missing"}, "TPUReplicate"},
		{[]string{"version"}, "TensorFlow 2.19.1"},
		{[]string{"completion", "bash"}, "complete -o default"},
		{[]string{"__complete", "run", exampleModel, "--feed", ""}, "point=\n"},
		{[]string{"__complete", "run", exampleModel, "--signature", "servi"}, "serving_default\n"},
	} {
		if got := succeed(t, c.args...); !strings.Contains(got, c.says) {
			t.Errorf("weft %s\ngot:\n%.2000s\nwant it to have %q", strings.Join(c.args, " "), got, c.says)
		}
	}
}

func TestFailures(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	for _, c := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{"rnu"}, exitUsage, "run"},
		{[]string{"run"}, exitUsage, "usage: weft run MODEL"},
		{[]string{"inspect", exampleModel, "--go", "--json"}, exitUsage, "--help"},
		{[]string{"run", "nowhere"}, exitFailure, "nowhere: "},
		{[]string{"run", scratchFile(t, "a.pb", "")}, exitFailure, "no operations"},
		{[]string{"run", scratchFile(t, "a.tflite", "\x1c\x00\x00\x00TFL3")}, exitFailure, "TensorFlow Lite"},
		{[]string{"run", scratchFile(t, "a.pb", "version https://git-lfs.github.com/spec/v1")}, exitFailure, "git lfs pull"},
		{[]string{"run", exampleModel}, exitFailure, "no value for point float32[?,2]"},
		{[]string{"run", exampleModel, "-f", "piont=1"}, exitFailure, `did you mean "point"`},
		{[]string{"run", exampleModel, "-f", "point=1", "-f", "point=2"}, exitFailure, "fed twice"},
		{[]string{"run", exampleModel, "-f", "point=[1,2,3]"}, exitFailure, "should be float32[?,2]"},
		{[]string{"run", exampleModel, "-s", "other"}, exitFailure, `has ["serve" "serving_default"]`},
		{[]string{"run", exampleModel, "--random", "-o", out + ".npy"}, exitFailure, "holds one array"},
		{[]string{"run", trainingGraph, "--fetch", "prodcut"}, exitFailure, `"product"`},
		{[]string{"run", exampleModel, "--random", "-o", out + ".csv"}, exitFailure, ".npz, .npy or .json"},
		{[]string{"run", trainingGraph, "--init", trainingGraph}, exitFailure, "--init is for"},
		{[]string{"bench", exampleModel, "-c", "0"}, exitFailure, "--concurrency"},
		{[]string{"convert", exampleModel, out + ".h5"}, exitFailure, "--to"},
		{[]string{"convert", exampleModel, out + ".pb", "--passes", "magic"}, exitFailure, `no pass "magic"`},
		{[]string{"convert", exampleModel, out, "--optimize"}, exitFailure, "--freeze"},
		{[]string{"convert", scratchFile(t, "a.pb", "\n\x06\n\x01a\x12\x01b\xf8\x01\x01"), out + ".pbtxt"},
			exitFailure, "text would lose"},
		{[]string{"diff", trainingGraph, "nowhere"}, exitUsage, "nowhere"},
		{[]string{"ops", "MatMlu"}, exitFailure, `"MatMul"`},
	} {
		if got := execute(t, c.args...); got.status != c.status || got.stdout != "" || !strings.Contains(got.stderr, c.says) {
			t.Errorf("weft %s\ngot %+v\nwant status %d and %q", strings.Join(c.args, " "), got, c.status, c.says)
		}
	}
	if left, _ := os.ReadDir(filepath.Dir(out)); len(left) > 0 {
		t.Errorf("failed commands left %v", left)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range commands() {
		if help := succeed(t, cmd.Name(), "--help"); !strings.Contains(help, "Examples:\n  ") {
			t.Errorf("the help of %s has no example", cmd.Name())
		}
	}
}

func TestRunSavesUnderTheNamesTyped(t *testing.T) {
	out := filepath.Join(t.TempDir(), "my result.NPZ")
	succeed(t, "run", trainingGraph, "-f", "x=[1,10]", "--fetch", "y:0", "--fetch", "w/read", "--fetch", "y:0", "--out", out)
	got, err := npy.DecodeArchive([]byte(contentsOf(t, out)))
	y, _ := tensor.FromSlice([]float32{33}, 1, 1)
	w, _ := tensor.FromSlice([]float32{2, 3}, 2, 1)
	if diff := cmp.Diff([]npy.Array{{Name: "y:0", Value: y}, {Name: "w/read", Value: w}}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestInspectGuesses(t *testing.T) {
	got := parsed[summary.Summary](t, succeed(t, "inspect", trainingGraph, "--json"))
	want := []summary.Signature{{
		Key: "graph", Runnable: true,
		Inputs: []summary.Port{
			{Name: "x", Tensor: "x:0", DType: "float32"},
			{Name: "offset", Tensor: "offset:0", DType: "float32", Shape: []int{}, Optional: true},
		},
		Outputs: []summary.Port{{Name: "y", Tensor: "y:0", DType: "float32", Shape: []int{-1, 1}}},
	}}
	if diff := cmp.Diff(want, got.Signatures, cmpopts.IgnoreUnexported(summary.Port{})); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(summary.Parameters{Tensors: 1, Values: 2, Bytes: 8}, got.Parameters); diff != "" {
		t.Error(diff)
	}
}

func TestInspectWritesProgramsThatRun(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("this needs go on the PATH, and no -short")
	}
	for path, want := range map[string]string{exampleModel: "scores float32[1,4]", trainingGraph: "y float32[1,1]\n[[1]]"} {
		program := scratchFile(t, "main.go", succeed(t, "inspect", path, "--go"))
		got, err := exec.CommandContext(t.Context(), "go", "run", program).CombinedOutput()
		if err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s\ngave %v\n%s", contentsOf(t, program), err, got)
		}
	}
}

func TestBench(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace.json")
	text := succeed(t, "bench", trainingGraph, "-f", "x=random[8,2]", "-n", "20", "-c", "2", "--trace", trace, "--json")
	r := parsed[benchReport](t, text)
	if l := r.Latency; r.Runs != 20 || r.FLOPs != 2*8*2 || r.Memory.State != 8 || l.Min > l.P50 || l.P50 > l.Max {
		t.Errorf("got %+v, %+v", r, r.Measurement)
	}
	events := parsed[struct{ TraceEvents []struct{ Name, Ph string } }](t, contentsOf(t, trace)).TraceEvents
	if len(events) != 1+len(r.Steps) || events[0].Name != "run" || events[0].Ph != "X" {
		t.Errorf("the trace has %v for %d steps", events, len(r.Steps))
	}
}

func TestConvertChangesNothing(t *testing.T) {
	// Nothing here would survive an import: an unknown op, an attribute of its own, bytes that are not text, a signed zero.
	text := scratchFile(t, "in.pbtxt", `node { name: "b" op: "Mine" input: "a:0"
		attr { key: "s" value { s: "\377\000é:  x" } } attr { key: "f" value { list { f: [-0, 1e-45, inf] } } } }`)
	dir := t.TempDir()
	binary, back := filepath.Join(dir, "a.PB"), filepath.Join(dir, "b.pbtxt")
	succeed(t, "convert", text, binary)
	succeed(t, "convert", binary, back)
	want, _ := importer.ReadFile(text)
	for _, path := range []string{binary, back} {
		got, err := importer.ReadFile(path)
		if diff := cmp.Diff(want, got, protocmp.Transform()); err != nil || diff != "" {
			t.Error(path, err, diff)
		}
	}
}

func TestConvertedModelsAgree(t *testing.T) {
	const quadrants, y = "[1,3]", `{"y":[[33]]}`
	for _, c := range []struct {
		in, out    string
		flags      []string
		feed, want string
	}{
		{exampleModel, "frozen.pb", []string{"--freeze"}, "serving_default_" + points, quadrants},
		{exampleModel, "small.pbtxt", []string{"--freeze", "--optimize"}, "serving_default_" + points, quadrants},
		{exampleModel, "model.onnx", nil, points, quadrants},
		{exampleModel, "copy", nil, points, quadrants},
		{exampleModel, "frozen", []string{"--freeze"}, points, quadrants},
		{trainingGraph, "frozen.pb", []string{"--freeze"}, "x=[1,10]", y},
		{trainingGraph, "saved", nil, "x=[1,10]", y},
		{trainingGraph, "tail.pb", []string{"--feed", "product", "--fetch", "y"}, "product=[32]", y},
	} {
		out := filepath.Join(t.TempDir(), c.out)
		succeed(t, append([]string{"convert", c.in, out}, c.flags...)...)
		if got := succeed(t, "run", out, "-f", c.feed, "--json"); !strings.Contains(got, c.want) {
			t.Errorf("%s as %s gave %s, want %s", c.in, c.out, got, c.want)
		}
	}
}

func TestDiff(t *testing.T) {
	edited := strings.NewReplacer(`name: "summary"`, `name: "log"`, "/gpu:0", "/cpu:0", `["x", "y"]`, `["x:0", "y"]`)
	changed := scratchFile(t, "new.pbtxt", edited.Replace(contentsOf(t, trainingGraph)))
	for other, want := range map[string]outcome{
		trainingGraph: {},
		changed:       {status: 1, stdout: "+ op \"log\"\n~ op \"product\": device: \"/gpu:0\" → \"/cpu:0\"\n- op \"summary\"\n"},
	} {
		if diff := cmp.Diff(want, execute(t, "diff", trainingGraph, other), cmp.AllowUnexported(outcome{})); diff != "" {
			t.Error(diff)
		}
	}
}
