package grad

func addSignal(t table) {
	for i, suffix := range []string{"", "2D", "3D"} {
		rank := i + 1
		points := func(x expr) expr { return x.shape().after(-rank).product().cast(x.dtype()) }
		t.add(linear(func(_ *node, dy expr) expr { return dy.op("IFFT" + suffix).mul(points(dy)) }), "FFT"+suffix)
		t.add(linear(func(_ *node, dy expr) expr { return dy.op("FFT" + suffix).div(points(dy)) }), "IFFT"+suffix)

		// A real transform keeps the first half of the full spectrum.
		t.add(linear(func(n *node, dy expr) expr {
			full := dy.fit(n.vector(dy.shape().before(-rank), n.in[1]))
			return full.op("IFFT" + suffix).mul(points(full)).cast(n.in[0].dtype()).fit(n.in[0].shape())
		}), "RFFT"+suffix)
		// Its inverse reads each frequency twice, but for the constant and the highest.
		t.add(linear(func(n *node, dy expr) expr {
			x, length := n.in[0], n.in[1].index(-1)
			half := dy.div(points(dy)).op("RFFT"+suffix, n.in[1], attrs{"Tcomplex": x.dtype()})
			mirrored := n.iota(half.dim(-1)).mul(2).op("FloorMod", length.with("Maximum", 1)).with("NotEqual", 0)
			return half.mul(2).where(mirrored, half).fit(x.shape())
		}), "IRFFT"+suffix)
	}
}

// fit crops each axis, or pads its end with zeros, to the given size.
func (x expr) fit(shape expr) expr {
	common, origin := x.shape().op("Minimum", shape), shape.zeros()
	return x.op("Slice", origin, common).op("Pad", x.b.op("Pack", []expr{origin, shape.sub(common)}, attrs{"axis": 1}))
}
