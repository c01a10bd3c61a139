//go:build linux

package capi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMemoryStaysLevel(t *testing.T) {
	w, rounds := weft(t), "1000000"
	if testing.Short() {
		rounds = "100000"
	}
	report := w.run(t, w.compile(t, "memory", "-O2"), rounds)
	var fromMalloc, resident [10]int
	for i, line := range strings.SplitN(report, "\n", len(resident)) {
		_, err := fmt.Sscan(line, &fromMalloc[i], &resident[i])
		check(t, err)
	}
	// The smallest block, lost once a graph, would come to 250 KiB. What Go has resident rises and falls.
	if fromMalloc[9]-fromMalloc[1] > 128 || slices.Min(resident[7:])-slices.Max(resident[:3]) > 4<<10 {
		t.Errorf("memory grows; KiB from malloc, and resident:\n%s", report)
	}
}

func TestPlugins(t *testing.T) {
	w := weft(t)
	library := func(source string) string {
		path := filepath.Join(t.TempDir(), "library.so")
		output(t, exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", "-I"+string(w)+"/include", "-o", path, "-xc", source))
		return path
	}
	good := library("../../plugin/testdata/ops.c")
	compareTranscript(t, "load_plugin",
		w.run(t, w.compile(t, "load_plugin"), library("testdata/tensorflow_plugin.c"), library(os.DevNull), good, good))
}

// TestGoHost finds the library through its pkg-config file.
func TestGoHost(t *testing.T) {
	w := weft(t)
	if _, err := exec.LookPath("pkg-config"); err != nil {
		t.Skip("there is no pkg-config")
	}
	flags := func(which string) string {
		return output(t, exec.CommandContext(t.Context(), "pkg-config", which, string(w)+"/lib/pkgconfig/tensorflow.pc"))
	}
	program := filepath.Join(t.TempDir(), "gohost")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, "./testdata/gohost")
	build.Env = append(os.Environ(), "CGO_CFLAGS="+flags("--cflags"), "CGO_LDFLAGS="+flags("--libs"))
	output(t, build)
	compareTranscript(t, "threads", w.run(t, program))
}

var declared = regexp.MustCompile(`(?m)^[\w *]*\b(TFE?_[A-Z]+[a-z]\w+)\(`)

func declarations(t *testing.T, headers ...string) (names []string) {
	t.Helper()
	for _, header := range headers {
		text, err := os.ReadFile(header)
		check(t, err)
		for _, match := range declared.FindAllSubmatch(text, -1) {
			names = append(names, string(match[1]))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (i install) headers(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, err := filepath.Glob(string(i) + "/include/tensorflow/c/" + pattern)
		check(t, err)
		paths = append(paths, matches...)
	}
	return paths
}

func TestHeadersDeclareWhatIsExported(t *testing.T) {
	w := weft(t)
	symbols := output(t, exec.CommandContext(t.Context(), "nm", "-D", "--defined-only", string(w)+"/lib/libtensorflow.so"))
	var exported []string
	for _, match := range regexp.MustCompile(` (TF\w+)@@VERS_1\.0`).FindAllStringSubmatch(symbols, -1) {
		exported = append(exported, match[1])
	}
	slices.Sort(exported)
	if diff := cmp.Diff(declarations(t, w.headers(t, "*.h", "eager/*.h")...), exported); diff != "" {
		t.Errorf("functions (-declared +exported):\n%s", diff)
	}
}

// TestHeadersMatchTensorFlows compiles Weft's prototypes after TensorFlow's, where any difference is an error.
func TestHeadersMatchTensorFlows(t *testing.T) {
	peer, w := tensorflow(t), weft(t)
	ours := w.headers(t, "*.h", "eager/*.h")
	source := "#include <tensorflow/c/eager/c_api.h>\n"
	for _, header := range ours {
		text, err := os.ReadFile(header)
		check(t, err)
		source += strings.Join(regexp.MustCompile(`(?m)^[\w *]* TFE?_\w+\([^;]*;\n`).FindAllString(string(text), -1), "")
	}
	compile := exec.CommandContext(t.Context(), "cc", "-fsyntax-only", "-I"+string(peer)+"/include", "-xc", "-")
	compile.Stdin = strings.NewReader(source)
	output(t, compile)

	have := declarations(t, ours...)
	for _, name := range declarations(t, peer.headers(t, "c_api.h", "tf_*.h", "eager/c_api.h", "eager/dlpack.h")...) {
		if !slices.Contains(have, name) && !strings.HasPrefix(name, "TF_TensorFromTensor") && name != "TF_TensorToTensor" {
			t.Errorf("%s is missing", name)
		}
	}
}
