// Package ops_test holds every kernel and shape function to results recorded from TensorFlow.
package ops_test

import (
	"context"
	"flag"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/internal/optimize"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

var (
	suites = flag.String("suites", "testdata/*.jsonl.gz", "the files of goldens to run, as a glob")
	only   = flag.String("only", "", "run just the goldens with an op that this expression matches in full")
	plain  = flag.Bool("plain", true, "also run each golden without optimisation")
)

func TestGoldens(t *testing.T) {
	t.Setenv("WEFT_POISON", "1")
	forEachGolden(t, func(t *testing.T, g *golden) { g.check(t) })
}

// forEachGolden runs a subtest for each golden that the flags select.
func forEachGolden(t *testing.T, test func(*testing.T, *golden)) {
	paths, err := filepath.Glob(*suites)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no goldens in %s: %v", *suites, err)
	}
	wanted := regexp.MustCompile("^(" + *only + ")$")
	for _, path := range paths {
		for _, g := range readGoldens(t, path) {
			if *only == "" || slices.ContainsFunc(g.Ops, wanted.MatchString) {
				t.Run(g.ID, func(t *testing.T) { test(t, g) })
			}
		}
	}
}

func codeName(err error) string { return strings.ToUpper(status.CodeOf(err).String()) }

func (g *golden) check(t *testing.T) {
	imported, err := importer.FromBytes(t.Context(), g.Graph)
	if err != nil {
		for _, step := range g.Steps {
			if g.Shapes != nil || codeName(err) != strings.ReplaceAll(step.Error, "_", "") {
				t.Fatalf("import: %v", err)
			}
		}
		return
	}
	g.checkShapes(t, imported)
	g.checkValues(t, imported)
	if *plain && !t.Failed() {
		g.checkValues(t, imported, session.WithoutPasses(optimize.Names()...))
	}
}

// states reports whether a states all that b does.
func states(a, b tensor.Shape) bool { return a.Relax(b).Equal(b) }

func (g *golden) checkShapes(t *testing.T, imported *graph.Graph) {
	for name, dims := range g.Shapes {
		edge, err := imported.Tensor(name)
		if err != nil {
			t.Fatal(err)
		}
		var want tensor.Shape
		if dims != nil {
			want = tensor.ShapeOf(dims...)
		}
		if !states(edge.Shape(), want) {
			t.Errorf("shape: %s (%s) has static shape %v, want %v", name, edge.Op.Type(), edge.Shape(), want)
		}
		for _, step := range g.Steps {
			i := slices.Index(step.Fetches, name)
			if i >= 0 && i < len(step.Outputs) && want.Accepts(step.Outputs[i].Shape) && !edge.Shape().Accepts(step.Outputs[i].Shape) {
				t.Errorf("shape: %s (%s) has static shape %v, but a value of %v", name, edge.Op.Type(), edge.Shape(), step.Outputs[i].Shape)
			}
		}
	}
}

func (g *golden) checkValues(t *testing.T, imported *graph.Graph, options ...session.Option) {
	sess, err := session.New(imported, append(options, session.WithFiles(g.scratchFiles(t)))...)
	if err != nil {
		t.Fatal(err)
	}
	defer sess.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for n, step := range g.Steps {
		feeds := denseFeeds(t, step.Feeds)
		outputs, err := sess.RunNames(ctx, feeds, step.Fetches, session.TargetNames(step.Targets...))
		if (err != nil || step.Error != "") && codeName(err) != strings.ReplaceAll(step.Error, "_", "") {
			t.Fatalf("step %d: want error %q, got %v: %v", n, step.Error, status.CodeOf(err), err)
		}
		for i, got := range outputs {
			if diff := g.difference(got, step.Outputs[i].dense(t)); diff != "" {
				t.Fatalf("step %d, %s: %s", n, step.Fetches[i], diff)
			}
		}
		for name, v := range step.Feeds {
			if !feeds[name].Equal(v.dense(t)) {
				t.Fatalf("step %d wrote to its feed %s", n, name)
			}
		}
	}
}

// scratchFiles returns an empty folder for the goldens that use files, which are few.
func (g *golden) scratchFiles(t *testing.T) files.System {
	if !slices.ContainsFunc(g.Ops, fileOps.MatchString) {
		return nil
	}
	return files.Dir(t.TempDir())
}

var fileOps = regexp.MustCompile("File|Save|Restore|Checkpoint|Print|Summary")
