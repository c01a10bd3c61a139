package main

// #include "bridge.h"
import "C"

import (
	"github.com/weft/weft/grad"
	"github.com/weft/weft/graph"
)

//export TF_AddGradients
func TF_AddGradients(
	g *C.TF_Graph, ys *C.TF_Output, numYs C.int, xs *C.TF_Output, numXs C.int, seeds *C.TF_Output,
	st *C.TF_Status, gradients *C.TF_Output,
) {
	TF_AddGradientsWithPrefix(g, nil, ys, numYs, xs, numXs, seeds, st, gradients)
}

//export TF_AddGradientsWithPrefix
func TF_AddGradientsWithPrefix(
	g *C.TF_Graph, prefix *C.char, ys *C.TF_Output, numYs C.int, xs *C.TF_Output, numXs C.int, seeds *C.TF_Output,
	st *C.TF_Status, gradients *C.TF_Output,
) {
	report(st, func() error {
		var dys []graph.Tensor
		if seeds != nil {
			dys = tensorsOf(seeds, numYs)
		}
		dxs, err := grad.AddToGraph(graphOf(g).Graph, goString(prefix), tensorsOf(ys, numYs), tensorsOf(xs, numXs), dys)
		fill(gradients, numXs, dxs, graphOf(g).cOutput)
		return err
	})
}
