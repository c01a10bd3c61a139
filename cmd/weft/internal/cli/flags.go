package cli

import (
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cmd/weft/internal/feed"
	"github.com/weft/weft/cmd/weft/internal/model"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// modelFlags are the flags that say how to load a model, and which part of it is meant.
type modelFlags struct {
	model.Request
	feeds   []string
	random  bool
	seed    uint64
	threads int

	// namesOnly is set for a command that does not run the model, whose feeds have no values.
	namesOnly bool

	values   map[string]feed.Value
	loadTime time.Duration
}

// addLoading adds the flags that every command with a model has.
func (f *modelFlags) addLoading(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Init, "init", "", "the `INIT_NET` that fills the weights of a Caffe2 net")
	flags.StringSliceVar(&f.Tags, "tags", nil, "the `TAGS` of a SavedModel's meta graph, if it has several")
}

// addSelection adds the flags that choose inputs and outputs.
func (f *modelFlags) addSelection(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.Signature, "signature", "s", "", "the `KEY` of a SavedModel's signature (default: its usual one)")
	usage := "an input as `NAME=VALUE`, or a file that names several; repeatable"
	if f.namesOnly {
		usage = "a tensor to take as an input, by `NAME`; repeatable"
	}
	flags.StringArrayVarP(&f.feeds, "feed", "f", nil, usage)
	flags.StringArrayVar(&f.Fetches, "fetch", nil, "an output or any tensor, by `NAME`; repeatable (default: all outputs)")
	flags.StringArrayVar(&f.Targets, "target", nil, "an operation to run for its effect, by `NAME`; repeatable")
	flags.StringArrayVar(&f.Setup, "setup", nil, "an operation to run once after loading, by `NAME`; repeatable")
	f.addCompletions(cmd)
}

// addRunning adds the flags of commands that run the model.
func (f *modelFlags) addRunning(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Uint64Var(&f.seed, "seed", 1, "the seed of random feeds")
	flags.IntVar(&f.threads, "threads", 0, "the most threads that a run computes on (default: all processors)")
}

// open reads the feeds and loads the model. The caller must close it.
func (f *modelFlags) open(cmd *cobra.Command, path string) (m *model.Model, err error) {
	args := slices.Clone(f.feeds)
	for i, arg := range args {
		if f.namesOnly && !strings.Contains(arg, "=") {
			args[i] += "=zeros"
		}
	}
	if f.values, err = feed.Parse(args); err != nil {
		return nil, err
	}
	f.Path, f.Feeds, f.Arrays = path, map[string]tensor.Spec{}, map[string]*tensor.Dense{}
	for name, value := range f.values {
		f.Feeds[name], f.Arrays[name] = value.Spec(), feed.Array(value)
	}
	f.Session = []session.Option{session.WithLog(&graphLog{w: cmd.ErrOrStderr()})}
	if f.threads < 0 {
		return nil, invalid("--threads must not be negative")
	} else if f.threads > 0 {
		f.Session = append(f.Session, session.WithThreads(f.threads))
	}
	start := time.Now()
	m, err = spinning(cmd, "loading", func() (*model.Model, error) { return model.Open(cmd.Context(), f.Request) })
	f.loadTime = time.Since(start)
	return m, err
}

// graphLog passes on what a graph's Print ops write.
type graphLog struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *graphLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := io.WriteString(l.w, printable(string(p)))
	return len(p), err
}
