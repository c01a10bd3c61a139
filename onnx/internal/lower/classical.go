package lower

import (
	"math"
	"slices"

	"github.com/weft/weft/tensor"
)

// addClassical adds the feature transforms and linear models of the domain ai.onnx.ml.
func addClassical(t table) {
	add := func(name string, f func(*node) *value) { t.add(qualified(mlDomain, name), f) }
	add("ArrayFeatureExtractor", func(n *node) *value { return asBatch(n.in(0)).take(-1, n.in(1).flat()) })
	add("Binarizer", func(n *node) *value { return n.in(0).real().greater(n.float("threshold", 0)).cast(n.in(0).dtype()) })
	add("Scaler", func(n *node) *value {
		return n.in(0).float32().sub(n.floatVector("offset")).mul(n.floatVector("scale"))
	})
	add("Normalizer", normalizer)
	add("Imputer", imputer)
	add("LabelEncoder", labelEncoder)
	add("CategoryMapper", categoryMapper)
	add("OneHotEncoder", oneHotEncoder)
	add("LinearRegressor", func(n *node) *value { return n.postTransform(n.linear(n.size("targets", 1))) })
	t[qualified(mlDomain, "LinearClassifier")] = linearClassifier
}

// asBatch returns a vector as a batch of one.
func asBatch(x *value) *value {
	if x.rank() == 1 {
		return x.unsqueeze(0)
	}
	return x
}

func normalizer(n *node) *value {
	x := n.in(0).float32()
	var norm *value
	switch n.choice("norm", "MAX", "L1", "L2") {
	case "MAX":
		norm = x.reduce("Max", true, -1)
	case "L1":
		norm = x.abs().reduce("Sum", true, -1)
	default:
		norm = x.square().reduce("Sum", true, -1).apply("Sqrt")
	}
	return x.div(norm.equal(0).choose(1, norm))
}

func imputer(n *node) *value {
	x := n.in(0)
	if !x.dtype().IsFloat() {
		return x.equal(n.int("replaced_value_int64", 0)).choose(n.integers(n.ints("imputed_value_int64s")).cast(x.dtype()), x)
	}
	missing := x.differs(x)
	if marker := n.float("replaced_value_float", 0); !math.IsNaN(marker) {
		missing = x.equal(marker)
	}
	return missing.choose(n.floatVector("imputed_value_floats").cast(x.dtype()), x)
}

// column returns the vector in whichever attribute begins with prefix and ends with a kind of element.
func (n *node) column(prefix string) *value {
	switch {
	case len(n.texts(prefix+"_strings")) > 0:
		return n.constant(tensor.Vector(n.texts(prefix + "_strings")...))
	case n.has(prefix + "_floats"):
		return n.floatVector(prefix + "_floats")
	case n.has(prefix + "_tensor"):
		return n.tensor(prefix + "_tensor").flat()
	}
	return n.integers(slices.Concat(n.ints(prefix+"_int64s"), n.ints(prefix+"_ints")))
}

// translate returns the value for each element of the node's input that is a key, and its default for the others.
func (n *node) translate(keys, values *value) *value {
	var fallback *value
	switch dtype := values.dtype(); {
	case n.has("default_tensor"):
		fallback = n.tensor("default_tensor")
	case dtype == tensor.String:
		fallback = n.lift(n.text("default_string", "_Unused"))
	case dtype.IsFloat():
		fallback = values.like(n.float("default_float", math.Copysign(0, -1)))
	default:
		fallback = values.like(n.int("default_int64", -1))
	}
	if keys.size(0) != values.size(0) {
		invalid("there are %d keys and %d values", keys.size(0), values.size(0))
	}
	x := n.in(0)
	if x.dtype().IsFloat() { // so that NaN can be a key
		x, keys = comparableBits(x), comparableBits(keys)
	}
	// A key that repeats has its last value.
	found := n.ops("Unique", keys, attrs{"out_idx": tensor.Int64})
	values = values.take(0, n.op("UnsortedSegmentMax", n.count(keys.dim(0)), found[1], found[0].dim(0)))
	return concat(0, values, fallback.flat()).take(0, x.indexIn(found[0]))
}

func comparableBits(x *value) *value {
	x = x.cast(tensor.Float64)
	return x.differs(x).choose(-1, x.b.op("Bitcast", x.equal(0).choose(0, x), attrs{"type": tensor.Int64}))
}

// translateEitherWay maps strings to integers or integers to strings, as the input has it.
func (n *node) translateEitherWay(texts []string, numbers []int) *value {
	if n.in(0).dtype() == tensor.String {
		return n.translate(n.constant(tensor.Vector(texts...)), n.integers(numbers))
	}
	return n.translate(n.integers(numbers), n.constant(tensor.Vector(texts...)))
}

func labelEncoder(n *node) *value {
	if classes := n.texts("classes_strings"); n.version == 1 {
		return n.translateEitherWay(classes, upTo(len(classes)))
	}
	return n.translate(n.column("keys"), n.column("values"))
}

func categoryMapper(n *node) *value {
	return n.translateEitherWay(n.texts("cats_strings"), n.ints("cats_int64s"))
}

func oneHotEncoder(n *node) *value {
	categories := n.column("cats")
	index := n.in(0).cast(categories.dtype()).indexIn(categories)
	if n.int("zeros", 1) == 0 {
		index = checked(index, categories.dim(0))
	}
	return index.unsqueeze(-1).equal(n.count(categories.dim(0))).float32()
}

// linear returns the scores of a linear model with the given number of outputs.
func (n *node) linear(outputs int) *value {
	y := asBatch(n.in(0)).float32().matmul(n.floatVector("coefficients").reshape(outputs, -1).transpose(1, 0))
	if len(n.floats("intercepts")) == 0 {
		return y
	}
	return y.add(n.floatVector("intercepts"))
}

func postTransforms() []string {
	return []string{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}
}

func (n *node) postTransform(scores *value) *value {
	return transformScores(scores, n.choice("post_transform", postTransforms()...))
}

func transformScores(scores *value, transform string) *value {
	switch transform {
	case "SOFTMAX":
		return scores.b.op("Softmax", scores)
	case "LOGISTIC":
		return scores.apply("Sigmoid")
	case "SOFTMAX_ZERO":
		return scores.b.op("Softmax", scores.equal(0).choose(scores.lowest(), scores))
	case "PROBIT":
		return scores.apply("Ndtri")
	}
	return scores
}

// classify returns the label with the best of the scores, and the scores after the node's transform.
func (n *node) classify(labels, scores *value) []*value {
	return []*value{labels.take(0, n.op("ArgMax", scores, -1)), n.postTransform(scores)}
}

func linearClassifier(n *node) []*value {
	labels := n.column("classlabels")
	outputs := len(n.floats("intercepts"))
	if outputs == 0 {
		outputs = labels.size(0)
	}
	scores := n.linear(outputs)
	if outputs == 1 && labels.size(0) == 2 {
		scores = concat(1, scores.neg(), scores)
	}
	return n.classify(labels, scores)
}
