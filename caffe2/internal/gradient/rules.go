package gradient

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/caffe2/internal/arg"
)

var rules = sync.OnceValue(func() map[string]rule {
	all := map[string]rule{
		"Sum": passOn, "Alias": passOn, "Dropout": dropout, "Cast": cast, "Reshape": reshape, "Transpose": transpose,
		"Concat": concat, "Split": split, "Sqr": square, "Sqrt": squareRoot, "Pow": power, "MatMul": matMul,
		"BatchMatMul": batchMatMul, "Gather": gather, "WeightedSum": weightedSum, "AffineChannel": affineChannel,
		"SpatialBN": spatialBN, "LayerNorm": layerNorm, "SoftmaxWithLoss": softmaxWithLoss,
		"SparseLengthsSum": sparseLengths("Sum"), "SparseLengthsMean": sparseLengths("Mean"),
		"SparseLengthsWeightedSum": sparseLengthsWeightedSum,
	}
	add := func(r rule, types string) {
		for opType := range strings.FieldsSeq(types) {
			all[opType] = r
		}
	}
	add(func(*maker) {}, "StopGradient Iter LearningRate OneHot LengthsRangeFill Load ConstantFill UniformFill "+
		"UniformIntFill GaussianFill XavierFill MSRAFill GivenTensorFill GivenTensorIntFill GivenTensorInt16Fill "+
		"GivenTensorInt64Fill GivenTensorDoubleFill GivenTensorBoolFill GivenTensorStringFill")
	add(layer, "Conv Conv1D Conv2D Conv3D ConvTranspose FC FCTransposed")
	for _, row := range patterns {
		add(pattern(row.gradient, row.inputs, row.outputs), row.types)
	}
	return all
})

// patterns lists the gradients that are one operator with the forward one's arguments. Its type, unless it is given, is
// the forward one's followed by "Gradient". Its inputs are x, y and g, which is the gradient of y, each followed by a
// position, or by that and + for all from there on. Its outputs are the gradients of the first inputs; 0 means all.
var patterns = [...]struct {
	types, gradient, inputs string
	outputs                 int
}{
	{"Relu Sigmoid Tanh Elu LeakyRelu Softplus Softmax Clip", "", "y0 g0", 1},
	{"Abs Logit Normalize AveragedLoss SumElements LabelCrossEntropy BatchGather Slice", "", "x0+ g0", 1},
	{"Swish LRN MaxPool MaxPool1D MaxPool2D MaxPool3D AveragePool AveragePool1D AveragePool2D AveragePool3D", "",
		"x0 y0 g0", 1},
	{"Add Sub Mul", "", "g0 x0+", 0},
	{"Div", "", "g0 x0+ y0", 0},
	{"DotProduct SquaredL2Distance", "", "x0+ g0", 0},
	{"Max Min PRelu", "", "y0 g0 x0+", 0},
	{"Mean", "", "g0", 0},
	{"ChannelShuffle PadImage Tile", "", "g0 x1+", 1},
	{"ReduceSum ReduceMean ReduceMax ReduceMin", "", "g0 x0 y0", 1},
	{"ReduceFrontSum ReduceFrontMean ReduceBackSum ReduceBackMean", "", "g0 x0+", 1},
	{"ResizeNearest UpsampleBilinear SigmoidCrossEntropyWithLogits", "", "g0 x0+", 1},
	{"InstanceNorm", "", "x0+ g0 y1+", 0},
	{"GroupNorm", "", "g0 x0+ y1 y2", 0},
	{"TopK", "", "g0 y1 x0", 1},
	{"LengthsSum", "LengthsIndicesInGradientSumGradient", "g0 x1 x0", 1},
	{"LengthsMean", "LengthsIndicesInGradientMeanGradient", "g0 x1 x0", 1},
	{"Exp", "Mul", "y0 g0", 1},
	{"Log", "Div", "g0 x0", 1},
	{"Negative", "Negative", "g0", 1},
	{"Scale", "Scale", "g0", 1},
	{"Copy", "CopyOnDeviceLike", "g0 x0", 1},
	{"CopyCPUToGPU", "CopyGPUToCPU", "g0", 1},
	{"CopyGPUToCPU", "CopyCPUToGPU", "g0", 1},
	{"Flatten FlattenToVec", "ResizeLike", "g0 x0", 1},
	{"ExpandDims", "Squeeze", "g0", 1},
	{"Squeeze", "ExpandDims", "g0", 1},
	{"NCHW2NHWC", "NHWC2NCHW", "g0", 1},
	{"NHWC2NCHW", "NCHW2NHWC", "g0", 1},
}

func pattern(gradient, inputs string, outputs int) rule {
	return func(m *maker) {
		var names []string
		for word := range strings.FieldsSeq(inputs) {
			name, count := m.in, m.numIn()
			switch word[0] {
			case 'y':
				name, count = m.out, len(m.given)
			case 'g':
				name = m.dy
			}
			first := int(word[1] - '0')
			if !strings.HasSuffix(word, "+") {
				count = first + 1
			}
			names = append(names, each(first, count, name)...)
		}
		m.inherit(cmp.Or(gradient, m.def.GetType()+"Gradient"), names, each(0, cmp.Or(outputs, m.numIn()), m.dx))
	}
}

// passOn gives every input the output's gradient, dense or sparse.
func passOn(m *maker) {
	for i := range m.made {
		m.made[i] = m.given[0]
	}
}

func layer(m *maker) {
	inputs, outputs, extra := list(m.in(0), m.in(1), m.dy(0)), each(1, m.numIn(), m.dx), arg.List{}
	if !m.args.Bool("no_gradient_to_input", false) {
		outputs = append(outputs, m.dx(0))
	}
	if m.numIn() == 2 {
		extra = append(extra, arg.New("no_bias", true))
	}
	m.own(inputs, outputs, extra...)
}

func dropout(m *maker) {
	inputs := list(m.dy(0))
	if !m.args.Bool("is_test", false) {
		inputs = append(inputs, m.out(1))
	}
	m.inherit("DropoutGrad", inputs, list(m.dx(0)))
}

func cast(m *maker) {
	from := proto.CloneOf(m.args.Find("from_type"))
	if from == nil {
		m.fail("it needs the argument from_type")
		return
	}
	from.Name = new("to")
	m.emit("Cast", list(m.dy(0)), list(m.dx(0)), from)
}

func reshape(m *maker) { m.emit("Reshape", list(m.dy(0), m.out(1)), list(m.dx(0), m.temp("dims"))) }

func transpose(m *maker) {
	axes := m.args.Ints("axes")
	inverse := make([]int, len(axes))
	for i, axis := range axes {
		if axis < 0 || axis >= len(axes) {
			m.fail("axes %v are not a permutation", axes)
			return
		}
		inverse[axis] = i
	}
	m.inherit("Transpose", list(m.dy(0)), list(m.dx(0)), arg.New("axes", inverse))
}

func concat(m *maker) {
	if m.given[0] != (Blobs{}) {
		m.args = m.args.Without("split")
		m.inherit("Split", list(m.dy(0), m.out(1)), each(0, m.numIn(), m.dx))
	}
}

// split takes zeros for the outputs that have no gradient.
func split(m *maker) {
	if !slices.ContainsFunc(m.given, func(b Blobs) bool { return b != Blobs{} }) {
		return
	}
	parts := each(0, len(m.given), func(i int) string {
		if m.given[i] != (Blobs{}) {
			return m.dy(i)
		}
		zeros := m.temp("zeros_" + strconv.Itoa(i))
		m.emit("ConstantFill", list(m.out(i)), list(zeros))
		return zeros
	})
	m.inherit("Concat", parts, list(m.dx(0), m.temp("dims")))
}

func square(m *maker) {
	m.emit("Scale", list(m.dy(0)), list(m.temp("twice")), arg.New("scale", 2.0))
	m.emit("Mul", list(m.temp("twice"), m.in(0)), list(m.dx(0)))
}

func squareRoot(m *maker) {
	m.emit("Scale", list(m.dy(0)), list(m.dx(0)), arg.New("scale", 0.5))
	m.emit("Div", list(m.dx(0), m.out(0)), list(m.dx(0)))
}

func power(m *maker) {
	slope := m.temp("slope")
	if m.in(0) == m.out(0) {
		m.fail("the operator must not overwrite its input")
	}
	if m.numIn() == 1 {
		exponent := m.args.Float("exponent", 0)
		m.emit("Pow", list(m.in(0)), list(slope), arg.New("exponent", exponent-1))
		m.emit("Mul", list(slope, m.dy(0)), list(slope))
		m.emit("Scale", list(slope), list(m.dx(0)), arg.New("scale", exponent))
		return
	}
	less, unused := m.temp("exponent"), m.temp("unused")
	m.emit("ConstantFill", list(m.in(1)), list(less), arg.New("value", 1.0))
	m.emit("Sub", list(m.in(1), less), list(less))
	m.inherit("Pow", list(m.in(0), less), list(slope))
	m.inherit("Mul", list(slope, m.in(1)), list(slope))
	m.emit("Mul", list(slope, m.dy(0)), list(m.dx(0)))
	m.emit("Log", list(m.in(0)), list(slope))
	m.emit("Mul", list(slope, m.out(0)), list(slope))
	m.emit("Mul", list(slope, m.dy(0)), list(slope))
	m.inherit("AddGradient", list(slope, m.in(0), m.in(1)), list(unused, m.dx(1)))
}

// A factor is an operand of a matrix product.
type factor struct {
	blob       string
	transposed bool
	axis       int
}

func (f factor) flipped() factor { return factor{f.blob, !f.transposed, f.axis} }

// productGradients calls emit with the two factors whose product is the gradient of each input.
func (m *maker) productGradients(emit func(input int, left, right factor)) {
	a := factor{m.in(0), m.args.Bool("trans_a", false), m.args.Int("axis_a", 1)}
	b := factor{m.in(1), m.args.Bool("trans_b", false), m.args.Int("axis_b", 1)}
	dy := factor{m.dy(0), false, 1}
	if a.transposed {
		emit(0, b, dy.flipped())
	} else {
		emit(0, dy, b.flipped())
	}
	if b.transposed {
		emit(1, dy.flipped(), a)
	} else {
		emit(1, a.flipped(), dy)
	}
}

func matMul(m *maker) {
	m.productGradients(func(input int, a, b factor) {
		m.emit("MatMul", list(a.blob, b.blob, m.in(input)), list(m.dx(input)),
			arg.New("trans_a", a.transposed), arg.New("trans_b", b.transposed), arg.New("axis_a", a.axis),
			arg.New("axis_b", b.axis))
	})
}

func batchMatMul(m *maker) {
	if m.args.Bool("broadcast", false) {
		m.fail("it is not defined with broadcasting")
	}
	m.productGradients(func(input int, a, b factor) {
		m.emit("BatchMatMul", list(a.blob, b.blob), list(m.dx(input)), arg.New("trans_a", a.transposed),
			arg.New("trans_b", b.transposed))
	})
}

// gather has a sparse gradient on axis 0, unless "dense_gradient" is set.
func gather(m *maker) {
	axis := m.args.Int("axis", 0)
	if axis == 0 && !m.args.Bool("dense_gradient", false) {
		m.made[0] = Blobs{Indices: m.in(1), Values: m.dy(0)}
		return
	}
	m.inherit("BatchGatherGradient", list(m.in(0), m.in(1), m.dy(0)), list(m.dx(0)), arg.New("axis", axis))
}

func weightedSum(m *maker) {
	var outputs []string
	for i := 0; i < m.numIn(); i += 2 {
		outputs = append(outputs, m.dx(i))
	}
	for i := 1; i < m.numIn() && m.args.Bool("grad_on_w", false); i += 2 {
		outputs = append(outputs, m.dx(i))
	}
	m.own(append(list(m.dy(0)), m.def.GetInput()...), outputs)
}

func affineChannel(m *maker) {
	if m.args.Bool("is_learnable", false) {
		m.own(list(m.dy(0), m.in(0), m.in(1)), each(0, 3, m.dx))
	} else {
		m.own(list(m.dy(0), m.in(1)), list(m.dx(0)))
	}
}

func spatialBN(m *maker) {
	if m.args.Bool("is_test", false) {
		m.fail("it is defined only in training")
	}
	inputs, outputs := list(m.in(0), m.in(1), m.dy(0), m.out(3), m.out(4)), each(0, 3, m.dx)
	if m.args.Int("num_batches", 1) > 1 {
		inputs = append(inputs, outputs[1:]...)
	}
	m.own(inputs, outputs)
}

func layerNorm(m *maker) {
	inputs := list(m.dy(0), m.out(0), m.out(1), m.out(2), m.in(0))
	if m.args.Bool("elementwise_affine", false) {
		m.own(append(inputs, m.in(1)), each(0, 3, m.dx))
	} else {
		m.own(inputs, list(m.dx(0)))
	}
}

func softmaxWithLoss(m *maker) {
	m.own(slices.Concat(m.def.GetInput(), list(m.out(0), m.dy(1))), list(m.dx(0)))
}

func sparseLengths(reduction string) rule {
	return func(m *maker) {
		m.inherit("SparseLengthsIndicesInGradient"+reduction+"Gradient", list(m.dy(0), m.in(2), m.in(1)),
			list(m.values(0, m.in(1))))
	}
}

func sparseLengthsWeightedSum(m *maker) {
	const prefix = "SparseLengthsIndicesInGradientWeightedSum"
	inputs, values := list(m.in(1), m.dy(0), m.in(3)), m.values(0, m.in(2))
	if m.args.Bool("grad_on_weights", false) {
		m.inherit(prefix+"WithMainInputGradient", append(inputs, m.in(0), m.in(2)), list(values, m.dx(1)))
	} else {
		m.inherit(prefix+"Gradient", append(inputs, m.in(2)), list(values))
	}
}
