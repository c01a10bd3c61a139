package shapeinfer

import "github.com/weft/weft/tensor"

func randomRules(r rules) {
	r.add(randomShape(0), "RandomUniform", "RandomStandardNormal", "TruncatedNormal", "NonDeterministicInts")
	r.add(randomShape(0, 1, 2), "RandomUniformInt")
	r.add(randomShape(1), "StatefulStandardNormal")
	r.add(randomShape(2, 1), "StatefulStandardNormalV2", "StatefulUniform", "StatefulUniformFullInt",
		"StatefulTruncatedNormal", "StatefulRandomBinomial")
	r.add(randomShape(2, 1, 3, 4), "StatefulUniformInt")
	r.add(randomSeeded(1, randomShape(0)), "StatelessRandomUniform", "StatelessRandomNormal", "StatelessTruncatedNormal",
		"StatelessRandomUniformFullInt", "StatelessRandomBinomial", "StatelessRandomPoisson", "StatelessRandomGammaV2",
		"StatelessParameterizedTruncatedNormal")
	r.add(randomSeeded(1, randomShape(0, 2, 3)), "StatelessRandomUniformInt")
	r.add(randomKeyed(randomShape(0)), "StatelessRandomUniformV2", "StatelessRandomNormalV2",
		"StatelessTruncatedNormalV2", "StatelessRandomUniformFullIntV2", "StatelessRandomGammaV3")
	r.add(randomKeyed(randomShape(0, 4, 5)), "StatelessRandomUniformIntV2")
	r.add(func(c *Context) {
		for i := 1; i < len(c.Inputs); i++ {
			c.MaxRank(i, 1)
		}
		c.Set(0, c.ShapeFrom(0))
	}, "ParameterizedTruncatedNormal")
	r.add(func(c *Context) { c.Set(0, joinShapes(c.ShapeFrom(0), c.In(1))) },
		"RandomGamma", "RandomPoisson", "RandomPoissonV2")

	r.add(Unchanged, "RandomShuffle", "StatelessShuffle")
	r.add(indexShuffleShape, "RandomIndexShuffle")
	r.add(multinomialShape, "Multinomial")
	r.add(randomSeeded(2, multinomialShape), "StatelessMultinomial")

	r.add(scalarOutputs, "StatelessRandomGetAlg")
	r.add(randomSeeded(0, func(c *Context) {
		scalarOutputs(c)
		c.SetDims(0, 1)
		c.SetDims(1, 2)
	}), "StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg")
	r.add(func(c *Context) { c.Scalars(1, 2) }, "RngSkip")
	r.add(func(c *Context) {
		c.Scalars(1, 2)
		c.SetDims(0, 3)
	}, "RngReadAndSkip")

	r.add(candidateSamplerShape, "UniformCandidateSampler", "LogUniformCandidateSampler", "AllCandidateSampler",
		"LearnedUnigramCandidateSampler", "ThreadUnsafeUnigramCandidateSampler", "FixedUnigramCandidateSampler")
	r.add(accidentalHitsShape, "ComputeAccidentalHits")
}

// randomShape is the rule of an op that is given the shape of its result, and some scalars.
func randomShape(shape int, scalars ...int) Func {
	return func(c *Context) {
		c.Scalars(scalars...)
		c.Set(0, c.ShapeFrom(shape))
	}
}

// randomSeeded adds to a rule that an input is a seed.
func randomSeeded(seed int, rule Func) Func {
	return func(c *Context) {
		c.MergeDim(c.WithRank(seed, 1)[0], 2, "the given and the required length of seed")
		rule(c)
	}
}

// randomKeyed adds to a rule that inputs 1 to 3 are a key, a counter and an algorithm.
func randomKeyed(rule Func) Func {
	return func(c *Context) {
		c.MergeDim(c.WithRank(1, 1)[0], 1, "the given and the required length of key")
		c.WithRank(2, 1)
		c.Scalars(3)
		rule(c)
	}
}

func multinomialShape(c *Context) {
	c.Scalars(1)
	c.SetDims(0, c.WithRank(0, 2)[0], c.SizeFrom(1))
}

func indexShuffleShape(c *Context) {
	c.MaxRank(0, 1)
	c.MaxRank(1, 2)
	c.MaxRank(2, 1)
	if seed, ok := c.MinRank(1, 1); ok {
		c.Set(0, c.Broadcast(c.Broadcast(c.In(0), c.In(2)), tensor.ShapeOf(seed[:len(seed)-1]...)))
	}
}

func candidateSamplerShape(c *Context) {
	c.SetDims(0, c.Int("num_sampled"))
	c.SetDims(1, c.WithRank(0, 2)[0], c.Int("num_true"))
	c.SetDims(2, c.Int("num_sampled"))
}

func accidentalHitsShape(c *Context) {
	c.MergeDim(c.WithRank(0, 2)[1], c.Int("num_true"), "the columns of true_classes and num_true")
	c.WithRank(1, 1)
	for o := range c.outs {
		c.SetDims(o, -1)
	}
}
