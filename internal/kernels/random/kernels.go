// Package random holds the kernels that draw random numbers. For the same seeds they give TensorFlow's numbers.
//
// An op is a distribution and a source. The source is a stream that belongs to the node, a seed or a key among the
// inputs, or a variable.
package random

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	addSamplers(t)

	t.Add("RandomShuffle", fromNode().with(shuffle))
	t.Add("StatelessShuffle", fromKey().with(shuffle))
	t.Add("RandomIndexShuffle", newIndexShuffle)
	logits := t.Where("T", floats()...)
	logits.Add("Multinomial", fromNode().with(multinomial))
	logits.Add("StatelessMultinomial", fromSeed(2).with(multinomial))

	t.Add("StatelessRandomGetKeyCounter", table.Plain(keyAndCounter))
	t.Add("StatelessRandomGetKeyCounterAlg", table.Plain(keyAndCounter))
	t.Add("StatelessRandomGetAlg", table.Plain(func(c *kernel.Call) error {
		return kernel.SetScalar[int32](c, 0, algorithmPhilox)
	}))
	t.Add("RngSkip", table.Plain(skip))
	t.Add("RngReadAndSkip", table.Plain(skip))

	t.Add("UniformCandidateSampler", candidateSampler(newUniformClasses))
	t.Add("LogUniformCandidateSampler", candidateSampler(newLogUniformClasses))
	t.Add("LearnedUnigramCandidateSampler", candidateSampler(newLearnedClasses))
	t.Add("ThreadUnsafeUnigramCandidateSampler", candidateSampler(newLearnedClasses))
	t.Add("FixedUnigramCandidateSampler", candidateSampler(newFixedClasses))
	t.Add("AllCandidateSampler", newAllCandidates)
	t.Add("ComputeAccidentalHits", newAccidentalHits)
	return t
})

func floats() []tensor.DType {
	return []tensor.DType{tensor.Float32, tensor.Float64, tensor.Float16, tensor.BFloat16}
}

// addSamplers lists the ops that fill a given shape from a distribution.
func addSamplers(t table.Table) {
	node, seed, key, variable := fromNode(), fromSeed(1), fromKey(), fromVariable()
	float := t.Where("dtype", floats()...)
	float.Add("RandomUniform", node.floats(uniform))
	float.Add("StatelessRandomUniform", seed.floats(uniform))
	float.Add("StatelessRandomUniformV2", key.floats(uniform))
	float.Add("StatefulUniform", variable.floats(uniform))
	float.Add("RandomStandardNormal", node.floats(normal))
	float.Add("StatelessRandomNormal", seed.floats(normal))
	float.Add("StatelessRandomNormalV2", key.floats(normal))
	float.Add("StatefulStandardNormal", fromTaggedVariable().floats(normal))
	float.Add("StatefulStandardNormalV2", variable.floats(normal))
	float.Add("TruncatedNormal", node.floats(truncatedNormal))
	float.Add("StatelessTruncatedNormal", seed.floats(truncatedNormal))
	float.Add("StatelessTruncatedNormalV2", key.floats(truncatedNormal))
	float.Add("StatefulTruncatedNormal", variable.floats(truncatedNormal))
	float.Add("ParameterizedTruncatedNormal", node.with(batchedTruncatedNormal))
	float.Add("StatelessParameterizedTruncatedNormal", seed.with(broadcastTruncatedNormal))
	float.Add("StatelessRandomGammaV2", seed.with(gamma(inShape)))
	float.Add("StatelessRandomGammaV3", key.with(gamma(inShape)))
	t.Add("RandomGamma", node.with(gamma(afterShape)))

	signed := t.Where("dtype", tensor.Int32, tensor.Int64)
	t.Add("RandomUniformInt", node.with(boundedInts))
	signed.Add("StatelessRandomUniformInt", seed.with(boundedInts))
	signed.Add("StatelessRandomUniformIntV2", key.with(boundedInts))
	signed.Add("StatefulUniformInt", variable.with(boundedInts))
	integer := t.Where("dtype", tensor.Int32, tensor.Int64, tensor.Uint32, tensor.Uint64)
	integer.Add("NonDeterministicInts", node.with(fullInts))
	integer.Add("StatelessRandomUniformFullInt", seed.with(fullInts))
	integer.Add("StatelessRandomUniformFullIntV2", key.with(fullInts))
	integer.Add("StatefulUniformFullInt", variable.with(fullInts))

	t.Add("RandomPoisson", node.with(poisson(afterShape)))
	t.Add("RandomPoissonV2", node.with(poisson(afterShape)))
	t.Add("StatelessRandomPoisson", seed.with(poisson(inShape)))
	t.Add("StatelessRandomBinomial", seed.with(binomial))
	t.Add("StatefulRandomBinomial", variable.with(binomial))
}
