package grad

// Rounding is differentiated as if it were the identity, or a network could not be trained through it.
func addQuantization(t table) {
	for _, name := range []string{"FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"} {
		t.add(func(n *node) { n.setFrom(0, len(n.in), n.like(name+"Gradient", arguments(n.dy(0), n.in)...)) }, name)
		t.constant(name + "Gradient")
	}
	t.add(func(n *node) { n.dxs[0] = n.dys[0] },
		"QuantizeAndDequantize", "QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3")
	t.add(func(n *node) {
		n.setFrom(0, 3, n.like("QuantizeAndDequantizeV4Grad", arguments(n.dy(0), n.in)...))
	}, "QuantizeAndDequantizeV4")
	t.add(adjointOp("QuantizeAndDequantizeV4Grad"), "QuantizeAndDequantizeV4Grad")
}
