package lower

import (
	"math"

	"github.com/weft/weft/tensor"
)

func addAttention(t table) {
	t["Attention"] = attention
	t.add("RotaryEmbedding", rotaryEmbedding)
}

// heads returns input i as [batch, heads, sequence, depth]. One of rank 3 has as many heads as the attribute says.
func (n *node) heads(i int, attribute string) *value {
	if n.in(i).rank() != 3 {
		return n.inRank(i, 4)
	}
	x, count := n.in(i), n.positive(attribute)
	return x.reshape(x.dim(0), x.dim(1), count, x.dim(2).div(count)).transpose(0, 2, 1, 3)
}

// likeQuery undoes [node.heads] for a result, if the first input has rank 3.
func (n *node) likeQuery(y *value) *value {
	if y = y.cast(n.in(0).dtype()); n.in(0).rank() != 3 {
		return y
	}
	return y.transpose(0, 2, 1, 3).reshape(y.dim(0), y.dim(2), y.dim(1).mul(y.dim(3)))
}

// attention is spelled as the optimiser's fused attention expects.
func attention(n *node) []*value {
	q, k, v := n.heads(0, "q_num_heads").wide(), n.heads(1, "kv_num_heads"), n.heads(2, "kv_num_heads")
	past := n.integer(0)
	if n.optional(4) != nil {
		past, k, v = n.in(4).dim(2), concat(2, n.inRank(4, 4), k), concat(2, n.inRank(5, 4), v)
	}
	shared := func(x *value) *value { return x.cast(q.dtype()).repeatEach(1, q.dim(1).div(x.dim(1))) }
	scale := q.dim(3).cast(q.dtype()).apply("Rsqrt")
	if n.has("scale") {
		scale = q.like(n.float("scale", 0))
	}
	scores := q.matmul(shared(k).moveAxis(3, 2)).mul(scale)
	masked := scores
	if bias := n.attentionBias(scores, past); bias != nil {
		masked = scores.add(bias)
	}
	capped := masked
	if limit := n.float("softcap", 0); limit > 0 {
		capped = masked.div(limit).apply("Tanh").mul(limit)
	}
	weights := n.op("Softmax", capped)
	stages := []*value{scores, masked, capped, weights}
	stage := stages[resolve(n.size("qk_matmul_output_mode", 0), len(stages))]
	return []*value{n.likeQuery(weights.matmul(shared(v))), k, v, stage.cast(n.in(0).dtype())}
}

// attentionBias returns what the masks add to the scores, or nil.
func (n *node) attentionBias(scores, past *value) *value {
	var terms []*value
	never, keys := scores.like(math.Inf(-1)), scores.dim(3)
	if n.optional(3) != nil {
		mask := n.in(3)
		if mask.dtype() == tensor.Bool {
			mask = mask.choose(0, never)
		}
		if mask = mask.cast(scores.dtype()); n.version >= 24 {
			mask = mask.pad(never, margin{-1, n.integer(0), keys.sub(mask.dim(-1))})
		}
		terms = append(terms, mask)
	}
	if n.flag("is_causal") {
		terms = append(terms, scores.diagonals().atMost(past).choose(0, never))
	}
	if n.optional(6) != nil {
		terms = append(terms, n.count(keys).less(n.inRank(6, 1).along(0, 4)).choose(0, never))
	}
	if len(terms) == 0 {
		return nil
	}
	return combine("AddV2", terms)
}

// rotaryEmbedding turns pairs of the leading features of each head by an angle that depends on their position.
func rotaryEmbedding(n *node) *value {
	x := n.heads(0, "num_heads").wide()
	turned := x.dim(3)
	if size := n.size("rotary_embedding_dim", 0); size > 0 {
		turned = n.integer(size)
	}
	half := turned.div(2)
	table := func(i int) *value {
		if n.optional(3) == nil {
			return n.inRank(i, 3).wide().slice(2, 0, half).unsqueeze(1)
		}
		return n.inRank(i, 2).take(0, n.inRank(3, 2)).wide().slice(2, 0, half).unsqueeze(1)
	}
	cos, sin, interleaved := table(1), table(2), n.flag("interleaved")
	first, second := cut{3, 0, half, 1}, cut{3, half, turned, 1}
	if interleaved {
		first, second = cut{3, 0, turned, 2}, cut{3, 1, turned, 2}
	}
	a, b := x.cut(first), x.cut(second)
	a, b = a.mul(cos).sub(b.mul(sin)), a.mul(sin).add(b.mul(cos))
	y := concat(3, a, b)
	if interleaved {
		y = concat(4, a.unsqueeze(4), b.unsqueeze(4)).reshapeTo(y.sizes())
	}
	if !turned.equal(x.dim(3)).is(1) {
		y = concat(3, y, x.slice(3, turned, end))
	}
	return n.likeQuery(y)
}
