package caffe2_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
)

func TestRewritesKeepResults(t *testing.T) {
	init, net := residualNet(2, 4, 5)
	w := caffe2.NewWorkspace()
	check(t, w.RunNetOnce(t.Context(), init))
	want := must(must(w.NewPredictor(net))(t).Run(t.Context()))(t)[0]
	for _, c := range []struct {
		rewrite    string
		ops, blobs int
	}{{"FuseConvBN", 12, 6}, {"FuseConvRelu", 10, 6}, {"SSA", 10, 10}, {"ReuseBlobs", 10, 4}} {
		net = must(w.Rewrite(c.rewrite, net))(t)
		written := map[string]bool{}
		for _, o := range net.GetOp() {
			written[o.GetOutput()[0]] = true
			check(t, must(caffe2.SchemaOf(o.GetType()))(t).Verify(o))
		}
		same(t, []int{len(net.GetOp()), len(written)}, []int{c.ops, c.blobs})
		near(t, c.rewrite, must(must(w.NewPredictor(net))(t).Run(t.Context()))(t)[0], want)
	}
	fails(t, second(w.Rewrite("Other", net)), status.NotFound, "ReuseBlobs")
}

func TestRewritesLeaveWhatTheyMust(t *testing.T) {
	outline := func(net *caffe2pb.NetDef) (text string) {
		for _, o := range net.GetOp() {
			text += fmt.Sprint(o.GetType(), o.GetInput(), o.GetOutput())
		}
		return text
	}
	conv := do("Conv", "x w", "y")
	for _, c := range []struct {
		rewrite string
		net     *caffe2pb.NetDef
	}{
		{"FuseConvRelu", netOf(conv, do("Relu", "y", "z"), do("Add", "y z", "sum"))},
		{"FuseConvRelu", netOf(conv, do("Copy", "z", "old"), do("Relu", "y", "z"))},
		{"FuseConvBN", netOf(conv, do("SpatialBN", "y a b c d", "z", caffe2.Arg("is_test", true)))},
		{"SSA", netOf(do("Copy", "start", "i"), do("Iter", "i", "i"), do("Iter", "i", "i"))},
		{"ReuseBlobs", netOf(do("Add", "state x", "state"), do("Relu", "state", "y"))},
	} {
		same(t, outline(must(caffe2.NewWorkspace().Rewrite(c.rewrite, c.net))(t)), outline(c.net))
	}
}

func TestRewriteIfFaster(t *testing.T) {
	init, net := residualNet(1, 4, 5)
	w := caffe2.NewWorkspace()
	check(t, w.RunNetOnce(t.Context(), init))
	before := w.Blobs()
	same(t, must(w.RewriteIfFaster(t.Context(), "FuseConvBN", net, 1, math.MaxFloat32))(t) == net, true)
	same(t, w.Blobs(), before)
	same(t, len(must(w.RewriteIfFaster(t.Context(), "FuseConvBN", net, 1, -1))(t).GetOp()), len(net.GetOp())-2)
}
