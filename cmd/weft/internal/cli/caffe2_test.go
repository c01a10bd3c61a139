package cli

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/caffe2"
)

func TestRunCaffe2Net(t *testing.T) {
	const text = `op { type: "Mul" input: ["x", "w"] output: "product" } op { type: "Relu" input: "product" output: "y" }`
	net, err := caffe2.ParseNet([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	binary, err := proto.Marshal(net)
	if err != nil {
		t.Fatal(err)
	}
	init := scratchFile(t, "init.pb", `op { type: "ConstantFill" output: "w" arg { name: "value" f: 3 } }`)
	for _, c := range []struct {
		contents string
		flags    []string
		want     map[string][]float64
	}{
		{text, nil, map[string][]float64{"y": {0, 6}}},
		{string(binary), []string{"--fetch", "product", "--fetch", "x"},
			map[string][]float64{"product": {-3, 6}, "x": {-1, 2}}},
	} {
		args := append([]string{"run", scratchFile(t, "model.pb", c.contents), "--init", init, "--feed", "x=[-1,2]",
			"--json"}, c.flags...)
		if diff := cmp.Diff(c.want, parsed[map[string][]float64](t, succeed(t, args...))); diff != "" {
			t.Errorf("%q: %s", c.flags, diff)
		}
	}
}
