package ops_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/session"
)

// unrecordable lists the ops of which TensorFlow 2.19 gives no golden, besides those that begin with an underscore and
// that only a runtime makes.
var unrecordable = []string{
	// It has no CPU kernel for these, so tests beside ours compare them with their siblings.
	"ApproxTopK", "CTCLossV2", "Conv2DBackpropFilterV2", "Conv2DBackpropInputV2", "FFTND", "IFFTND", "IRFFTND", "RFFTND",
	"MaxPoolGradGradWithArgmax", "SegmentMaxV2", "SegmentMinV2", "SegmentProdV2", "SegmentSumV2",
	// These run the code of a recorded sibling. TensorFlow no longer runs them, or Python cannot fetch their results.
	"FakeQueue", "FixedLengthRecordReader", "GetSessionHandleV2", "HostConst", "MutableDenseHashTable", "PlaceholderV2",
	"TileGrad", "TopK",
	// Packages custom and grad test these.
	"PyFunc", "PyFuncStateless", "SymbolicGradient",
}

func TestEveryKernelHasAGolden(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	recorded := map[string]bool{}
	for _, path := range paths {
		for _, g := range readGoldens(t, path) {
			for _, op := range g.Ops {
				recorded[op] = true
			}
		}
	}
	var without []string
	for _, k := range session.Kernels().GetKernel() {
		if !recorded[k.GetOp()] && k.GetOp()[0] != '_' {
			without = append(without, k.GetOp())
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(unrecordable)), slices.Compact(without)); diff != "" {
		t.Errorf("ops without a golden (-excused +found):\n%s", diff)
	}
}
