package pool

import (
	"io"
	"io/fs"
	"runtime"

	"github.com/weft/weft/savedmodel"
)

const (
	defaultQueue = 1024
	maxInstances = 1 << 16
)

// An Option configures a pool.
type Option func(*config)

type config struct {
	instances, concurrency, queue int
	model                         []savedmodel.Option
	resolve                       func(name string) (fs.File, error)
	signatures                    []namedSignature
	source                        io.Closer // the archive that the model reads, if any
}

type namedSignature struct {
	key             string
	inputs, outputs []string
}

func newConfig(options []Option) (*config, error) {
	c := &config{instances: runtime.GOMAXPROCS(0), concurrency: 1, queue: defaultQueue}
	for _, option := range options {
		option(c)
	}
	switch {
	case c.instances < 1 || c.instances > maxInstances:
		return nil, invalid("a pool has from 1 to %d instances, not %d", maxInstances, c.instances)
	case c.concurrency < 1:
		return nil, invalid("an instance needs room for at least one user, not %d", c.concurrency)
	case c.queue < 0:
		return nil, invalid("the queue cannot have the length %d", c.queue)
	}
	return c, nil
}

// WithInstances sets the number of instances. The default is GOMAXPROCS.
func WithInstances(n int) Option { return func(c *config) { c.instances = n } }

// WithConcurrency lets n users hold one instance at once. The default is 1, which gives each the state to itself.
func WithConcurrency(n int) Option { return func(c *config) { c.concurrency = n } }

// WithQueue bounds the callers that wait for an instance. The default is 1024; with 0 nobody waits.
func WithQueue(n int) Option { return func(c *config) { c.queue = n } }

// WithModel configures the loading of the model, and its instances' sessions.
func WithModel(options ...savedmodel.Option) Option {
	return func(c *config) { c.model = append(c.model, options...) }
}

// WithResolver has resolve open whatever the model refers to and its package lacks. That is a name within the package,
// such as "assets/words.txt" or a file of ONNX weights, or any other that an operation reads, spelled as it gives it.
// resolve is called concurrently, and decides what is safe to hand out.
func WithResolver(resolve func(name string) (fs.File, error)) Option {
	return func(c *config) { c.resolve = resolve }
}

// WithSignature gives a GraphDef a signature of the named tensors. Without any, a GraphDef has a default signature from
// its placeholders to the outputs of the operations that nothing uses.
func WithSignature(key string, inputs, outputs []string) Option {
	return func(c *config) { c.signatures = append(c.signatures, namedSignature{key, inputs, outputs}) }
}
