package savedmodel

import (
	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/session"
)

const (
	// ServeTag marks the meta graph that is meant for inference.
	ServeTag = "serve"
	// DefaultSignature is the key of the signature that clients call when they name none.
	DefaultSignature = "serving_default"
)

// An Option configures the loading of a model.
type Option func(*config)

type config struct {
	tags    []string
	graph   *graph.Graph
	files   files.System
	session []session.Option
	run     []session.RunOption
}

func newConfig(options []Option) *config {
	c := new(config)
	for _, option := range options {
		option(c)
	}
	return c
}

// WithTags picks the meta graph that has exactly these tags, which may be none. Without it, a model's only meta graph
// is loaded, or else the one tagged [ServeTag].
func WithTags(tags ...string) Option {
	return func(c *config) { c.tags = append([]string{}, tags...) }
}

// WithGraph imports the model into g, in place of a new graph. Its names must not be in use.
func WithGraph(g *graph.Graph) Option { return func(c *config) { c.graph = g } }

// WithFiles lets the model's operations use system, as a model that writes checkpoints needs. [LoadDir] and
// [LoadMetaGraph] then read the model through it too, by its absolute path.
func WithFiles(system files.System) Option { return func(c *config) { c.files = system } }

// WithSession configures the model's session. Soft placement is always on, so that a model saved on a GPU runs.
func WithSession(options ...session.Option) Option {
	return func(c *config) { c.session = append(c.session, options...) }
}

// WithRunOptions configures the runs that restore and initialise the model.
func WithRunOptions(options ...session.RunOption) Option {
	return func(c *config) { c.run = append(c.run, options...) }
}
