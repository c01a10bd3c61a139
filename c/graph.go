package main

// #include "bridge.h"
import "C"

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// pageSize is the number of TF_Operations that are allocated together.
const pageSize = 64

// A cGraph is the value of a TF_Graph.
type cGraph struct {
	*graph.Graph
	arena
	object *C.TF_Graph
	// users counts the caller, until TF_DeleteGraph, and each session.
	users atomic.Int64
	// draft is set in the graph of the condition of a loop that is being built.
	draft *draftLoop

	paging sync.Mutex
	pages  map[int]*C.TF_Operation
}

func newGraph() *cGraph {
	g := &cGraph{Graph: graph.New(), pages: map[int]*C.TF_Operation{}}
	g.object = newObject[C.TF_Graph](g)
	g.users.Store(1)
	return g
}

func graphOf(g *C.TF_Graph) *cGraph { return valueOf[cGraph](g) }

// leave ends one use of the graph.
func (g *cGraph) leave() {
	if g.users.Add(-1) == 0 {
		deleteObject(g.object)
	}
}

// cOperation returns the pointer that stands for op, which is the same each time, or nil for nil.
func (g *cGraph) cOperation(op *graph.Operation) *C.TF_Operation {
	if op == nil {
		return nil
	}
	g.paging.Lock()
	defer g.paging.Unlock()
	number := op.ID() / pageSize
	if g.pages[number] == nil {
		var page [pageSize]C.TF_Operation
		for i := range page {
			page[i] = C.TF_Operation{graph: g.object, id: C.int(number*pageSize + i)}
		}
		g.pages[number] = cArray(&g.arena, page[:])
	}
	return &array(g.pages[number], pageSize)[op.ID()%pageSize]
}

// noOutput stands for the zero Tensor.
func noOutput() C.TF_Output { return C.TF_Output{index: -1} }

func (g *cGraph) cOutput(t graph.Tensor) C.TF_Output {
	if t.Op == nil {
		return noOutput()
	}
	return C.TF_Output{oper: g.cOperation(t.Op), index: C.int(t.Index)}
}

// ownerOf returns the graph that an operation is part of.
func ownerOf(op *C.TF_Operation) *cGraph {
	if op == nil {
		panic(misuse{invalid("an operation is NULL")})
	}
	return graphOf(op.graph)
}

func operationOf(op *C.TF_Operation) *graph.Operation { return ownerOf(op).OperationByID(int(op.id)) }

func tensorOf(output C.TF_Output) graph.Tensor {
	return operationOf(output.oper).Output(int(output.index))
}

func operationsOf(first **C.TF_Operation, n C.int) []*graph.Operation {
	return mapped(array(first, n), operationOf)
}

func tensorsOf(first *C.TF_Output, n C.int) []graph.Tensor { return mapped(array(first, n), tensorOf) }

// own is [tensorOf] for an output that must exist in g.
func (g *cGraph) own(output C.TF_Output) graph.Tensor {
	t := tensorOf(output)
	if t.Op.Graph() != g.Graph {
		panic(misuse{invalid("%v is not part of the graph", t.Op)})
	}
	return existing(t)
}

// TensorFlow's codes for a run that names what the graph lacks.
const (
	unknownTensor = status.InvalidArgument
	unknownTarget = status.NotFound
)

// find returns the operation that a run names.
func (g *cGraph) find(name string, unknown status.Code) *graph.Operation {
	op, err := g.Find(name)
	if err != nil {
		must(status.Errorf(unknown, "%v", err))
	}
	return op
}

// existing returns t, which must be one of its operation's outputs.
func existing(t graph.Tensor) graph.Tensor {
	if t.Check() != nil {
		panic(misuse{status.Errorf(status.OutOfRange, "%v has %d outputs, so no output %d", t.Op, t.Op.NumOutputs(), t.Index)})
	}
	return t
}

//export TF_NewGraph
func TF_NewGraph() *C.TF_Graph { return newGraph().object }

//export TF_DeleteGraph
func TF_DeleteGraph(g *C.TF_Graph) {
	if g != nil {
		with(g, (*cGraph).leave)
	}
}

//export TF_GraphOperationByName
func TF_GraphOperationByName(g *C.TF_Graph, name *C.char) *C.TF_Operation {
	return shielded(func() *C.TF_Operation { return graphOf(g).cOperation(graphOf(g).Operation(goString(name))) })
}

//export TF_GraphNextOperation
func TF_GraphNextOperation(g *C.TF_Graph, position *C.size_t) *C.TF_Operation {
	return shielded(func() *C.TF_Operation {
		op := graphOf(g).OperationByID(int(*position))
		if op != nil {
			*position++
		}
		return graphOf(g).cOperation(op)
	})
}

//export TF_GraphToGraphDef
func TF_GraphToGraphDef(g *C.TF_Graph, out *C.TF_Buffer, st *C.TF_Status) {
	report(st, func() error { return serialize(out, graphOf(g).GraphDef()) })
}

//export TF_GraphVersions
func TF_GraphVersions(g *C.TF_Graph, out *C.TF_Buffer, st *C.TF_Status) {
	report(st, func() error { return serialize(out, graphOf(g).Versions().Proto()) })
}

//export TF_GraphGetOpDef
func TF_GraphGetOpDef(g *C.TF_Graph, name *C.char, out *C.TF_Buffer, st *C.TF_Status) {
	report(st, func() error {
		def, err := graphOf(g).OpDef(goString(name))
		if err != nil {
			return err
		}
		return serialize(out, def)
	})
}

// shapeOf reads sizes of which -1 is unknown. A negative rank is unknown too.
func shapeOf(dims *C.int64_t, rank C.int) tensor.Shape {
	if rank < 0 {
		return tensor.Shape{}
	}
	if rank > tensor.MaxRank {
		panic(misuse{invalid("a shape has %d dimensions, and the limit is %d", rank, tensor.MaxRank)})
	}
	return tensor.ShapeOf(mapped(array(dims, rank), func(d C.int64_t) int { return int(d) })...)
}

func cSize(d int) C.int64_t { return C.int64_t(d) }

//export TF_GraphSetTensorShape
func TF_GraphSetTensorShape(g *C.TF_Graph, output C.TF_Output, dims *C.int64_t, rank C.int, st *C.TF_Status) {
	report(st, func() error { return graphOf(g).own(output).SetShape(shapeOf(dims, rank)) })
}

//export TF_GraphGetTensorNumDims
func TF_GraphGetTensorNumDims(g *C.TF_Graph, output C.TF_Output, st *C.TF_Status) C.int {
	return answer(st, -1, func() (C.int, error) { return C.int(graphOf(g).own(output).Shape().Rank()), nil })
}

//export TF_GraphGetTensorShape
func TF_GraphGetTensorShape(g *C.TF_Graph, output C.TF_Output, dims *C.int64_t, rank C.int, st *C.TF_Status) {
	report(st, func() error {
		t := graphOf(g).own(output)
		shape := t.Shape()
		if shape.Rank() != int(rank) {
			return invalid("the rank of %v is %d, not %d", t, shape.Rank(), rank)
		}
		fill(dims, rank, shape.Dims(), cSize)
		return nil
	})
}

//export TF_TryEvaluateConstant
func TF_TryEvaluateConstant(g *C.TF_Graph, output C.TF_Output, result **C.TF_Tensor, st *C.TF_Status) C.uchar {
	return answer(st, 0, func() (C.uchar, error) {
		store(result, nil)
		value, err := session.Constant(context.Background(), graphOf(g).own(output))
		if value != nil {
			*result, err = cTensor(value)
		}
		return cBool(value != nil), err
	})
}
