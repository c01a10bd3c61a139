package eager

import (
	"context"
	"maps"
	"strconv"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// operationsPerPage is when a graph counts as full, placeholders included.
const operationsPerPage = 1024

// A page is a hidden graph and its session. Ops share one so that they share the memory of their temporaries; and as a
// graph only grows, there is a new one now and then, so that ops that have left the cache are freed in the end.
type page struct {
	*session.Session
	users int // prepared ops; guarded by the context's lock
}

// A prepared op is an entry of the cache.
type prepared struct {
	*session.Callable
	context *Context
	page    *page
	device  string
	outputs int
}

func (p *prepared) Close() error {
	p.context.mu.Lock()
	defer p.context.mu.Unlock()
	if p.page.users--; p.page.users == 0 && p.page != p.context.current {
		p.context.closePage(p.page)
	}
	return p.Callable.Close()
}

func (c *Context) closePage(p *page) {
	delete(c.pages, p)
	_ = p.Close() // Closing a local session cannot fail.
}

// turnPage makes the next op start a new graph.
func (c *Context) turnPage() {
	if c.current != nil && c.current.users == 0 {
		c.closePage(c.current)
	}
	c.current = nil
}

func (c *Context) openPage() (*page, error) {
	if c.closed {
		return nil, status.Errorf(status.Cancelled, "the context has been closed")
	}
	if c.current == nil || c.current.Graph().NumOperations() >= operationsPerPage {
		s, err := session.New(graph.NewWithLibrary(c.functions.Library()), c.options...)
		if err != nil {
			return nil, err
		}
		c.turnPage()
		c.current = &page{Session: s}
		c.pages[c.current] = true
	}
	return c.current, nil
}

func (c *Context) prepare(ctx context.Context, op *Op, inputs []*tensor.Dense) (*prepared, error) {
	def, err := c.OpDef(op.Type)
	if err == nil {
		err = op.CheckAttrs(def.GetAttr()...)
	}
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	page, err := c.openPage()
	if err != nil {
		return nil, err
	}
	c.numbered++
	signature, err := addOperation(page.Graph(), op.Type+"_"+strconv.Itoa(c.numbered), op, inputs)
	if err != nil {
		return nil, err
	}
	p := &prepared{context: c, page: page, outputs: len(signature.Fetches)}
	if p.device, err = c.FindDevice(op.Device); err != nil {
		p.device = c.devices[0].Name.String() // The run will fail, unless placement is soft.
	}
	if p.Callable, err = page.NewCallable(ctx, signature); err != nil {
		return nil, err
	}
	page.users++
	return p, nil
}

// addOperation adds op, fed by placeholders, and returns the signature that runs it.
func addOperation(g *graph.Graph, name string, op *Op, inputs []*tensor.Dense) (s session.Signature, err error) {
	err = g.Extend(func(tx *graph.Tx) error {
		for i, input := range inputs {
			placeholder, err := tx.AddOperation(graph.OpSpec{
				Type: "Placeholder", Name: name + "/input" + strconv.Itoa(i), Attrs: map[string]any{"dtype": input.DType()},
			})
			if err != nil {
				return err
			}
			s.Feeds = append(s.Feeds, placeholder.Output(0))
		}
		def := &tfpb.NodeDef{Name: name, Op: op.Type, Device: op.Device, Attr: maps.Clone(op.Attrs)}
		added, err := tx.AddNode(def, graph.Edges{Inputs: s.Feeds}, false)
		if err == nil {
			s.Fetches, s.Targets = added.Outputs(), []*graph.Operation{added}
		}
		return err
	})
	return s, err
}
