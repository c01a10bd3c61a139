package cli

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cmd/weft/internal/feed"
	"github.com/weft/weft/cmd/weft/internal/model"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// modelFlags are the flags that say how to load a model, and which part of it is meant.
type modelFlags struct {
	model.Request
	feeds   []string
	random  bool
	seed    uint64
	threads int

	values map[string]feed.Value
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
	flags.StringArrayVarP(&f.feeds, "feed", "f", nil, "an input as `NAME=VALUE`, or a file that names several; repeatable")
	flags.StringArrayVar(&f.Fetches, "fetch", nil, "an output or any tensor, by `NAME`; repeatable (default: all outputs)")
	flags.StringArrayVar(&f.Targets, "target", nil, "an operation to run for its effect, by `NAME`; repeatable")
	flags.StringArrayVar(&f.Setup, "setup", nil, "an operation to run once after loading, by `NAME`; repeatable")
}

// addRunning adds the flags of commands that run the model.
func (f *modelFlags) addRunning(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Uint64Var(&f.seed, "seed", 1, "the seed of random feeds")
	flags.IntVar(&f.threads, "threads", 0, "the most threads that a run computes on (default: all processors)")
}

// open reads the feeds and loads the model. The caller must close it.
func (f *modelFlags) open(cmd *cobra.Command, path string) (m *model.Model, err error) {
	if f.values, err = feed.Parse(f.feeds); err != nil {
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
	if m, err = model.Open(cmd.Context(), f.Request); err != nil {
		return nil, err
	}
	for _, note := range m.Notes {
		notice(cmd, "%s", note)
	}
	return m, nil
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

// A call is a run that is ready.
type call struct {
	model     *model.Model
	signature *savedmodel.Signature
	args      []*tensor.Dense
}

// prepare selects what to run, and gives each input its value.
func (f *modelFlags) prepare(cmd *cobra.Command, m *model.Model) (*call, error) {
	s, err := m.Select(f.Request)
	if err != nil {
		return nil, err
	}
	c := &call{m, s, make([]*tensor.Dense, len(s.Inputs))}
	random := rand.New(rand.NewPCG(f.seed, 0))
	var missing []string
	for i, p := range s.Inputs {
		value := f.values[p.Name]
		switch {
		case value != nil:
		case p.Default != nil:
			c.args[i] = p.Default
			continue
		case f.random:
			value = feed.Random()
		default:
			missing = append(missing, fmt.Sprintf("%s %v", p.Name, p.Spec))
			continue
		}
		tell := func(message string) { notice(cmd, "feed %q: %s", p.Name, message) }
		if c.args[i], err = value.Fit(cmd.Context(), feed.Input{Spec: p.Spec, Random: random, Notice: tell}); err != nil {
			return nil, status.Wrapf(err, "feed %q", p.Name)
		}
		if !p.Shape.Accepts(c.args[i].Dims()) {
			tell(fmt.Sprintf("its shape is %v, but the model declares %v", c.args[i].Shape(), p.Shape))
		}
	}
	if missing != nil {
		return nil, invalid("no value for %s; add --feed NAME=VALUE, or --random", strings.Join(missing, ", "))
	}
	return c, nil
}

func (c *call) run(cmd *cobra.Command, options ...session.RunOption) ([]*tensor.Dense, error) {
	return c.model.Run(cmd.Context(), c.signature, c.args, options...)
}
