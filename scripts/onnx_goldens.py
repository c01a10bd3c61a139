"""Records what ONNX Runtime makes of small models, for the tests of package onnx.

Usage: python scripts/onnx_goldens.py onnx/testdata/goldens.zip.gz

The archive has a folder for each model, laid out as ONNX's backend tests are. Every supported operator needs one. Where
ONNX Runtime cannot run a model, the results are those of the onnx package's reference implementation.
"""

import gzip
import io
import pathlib
import sys
import zipfile
from collections import Counter
from typing import Any, TypeAlias

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper, parser
from onnx.reference import ReferenceEvaluator

Array: TypeAlias = NDArray[Any]
RANDOM = np.random.default_rng(7)
ML = "ai.onnx.ml"


def f(*shape: int) -> Array:
    """Returns floats from -2 to 2, with few digits so that they compress."""
    return np.asarray(RANDOM.integers(-64, 65, shape) / 32, np.float32)


def positive(*shape: int) -> Array:
    return np.asarray(np.abs(f(*shape)) + 0.25, np.float32)


def floats(*values: float) -> Array:
    return np.array(values, np.float32)


def ints(*values: int) -> Array:
    return np.array(values, np.int64)


def below(limit: int, *shape: int, dtype: Any = np.int64) -> Array:
    return np.asarray(RANDOM.integers(0, limit, shape), dtype)


def texts(*values: str) -> Array:
    return np.array(values, object)


def describe(name: str, value: Array) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


class Recorder:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.counts: Counter[str] = Counter()

    def op(self, name: str, *inputs: Any, opset: int = 21, outputs: int = 1, **attributes: Any) -> None:
        """Records one node. An input that is None is left out."""
        domain, _, name = name.rpartition(".")
        names = ["" if value is None else f"x{i}" for i, value in enumerate(inputs)]
        feeds = {name: np.asarray(value) for name, value in zip(names, inputs, strict=True) if name}
        node = helper.make_node(name, names, [f"y{i}" for i in range(outputs)], domain=domain, **attributes)
        ports = [describe(*feed) for feed in feeds.items()]
        graph = helper.make_graph([node], name, ports, [onnx.ValueInfoProto(name=y) for y in node.output])
        imports = [helper.make_opsetid("", 21 if domain else opset)] + [helper.make_opsetid(ML, opset)] * bool(domain)
        self.record(helper.make_model(graph, opset_imports=imports, ir_version=10), feeds)

    def graph(self, text: str, opset: int = 21, **feeds: Any) -> None:
        """Records a graph in ONNX's text form, whose inputs take their types from feeds."""
        model = parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>\n{text}')
        feeds = {name: np.asarray(value) for name, value in feeds.items()}
        model.graph.input.extend(describe(*feed) for feed in feeds.items())
        self.record(model, feeds)

    def record(self, model: onnx.ModelProto, feeds: dict[str, Array]) -> None:
        self.counts[model.graph.name] += 1
        folder = f"{model.graph.name}_{self.counts[model.graph.name]}"
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
        except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors have no common base
            print(f"{folder}: using the reference, because {str(error)[:150]}", file=sys.stderr)
            results = ReferenceEvaluator(model).run(None, feeds)
        self.write(f"{folder}/model.onnx", model)
        for kind, values in ("input", feeds.values()), ("output", results):
            for i, value in enumerate(values):
                self.write(f"{folder}/test_data_set_0/{kind}_{i}.pb", numpy_helper.from_array(np.asarray(value)))

    def write(self, name: str, message: Any) -> None:
        self.archive.writestr(zipfile.ZipInfo(name), message.SerializeToString())


def elementwise(r: Recorder) -> None:
    unary = (
        "Abs Asinh Atan Ceil Cos Cosh Erf Exp Floor Neg Round Sign Sin Sinh Tan Tanh Relu Sigmoid Softplus Softsign "
        "Elu Selu Celu LeakyRelu ThresholdedRelu HardSigmoid HardSwish Mish Gelu Shrink Identity Size Shape"
    )
    for name in unary.split():
        r.op(name, f(2, 3, 2))
    for name in "Acos", "Asin", "Atanh", "Log", "Sqrt", "Reciprocal":
        r.op(name, positive(2, 3) / 3)
    r.op("Acosh", positive(4) + 1)
    r.op("Swish", f(4), alpha=1.5, opset=24)
    r.op("Gelu", f(2, 5), approximate="tanh")
    r.op("HardSigmoid", f(8) * 2, alpha=1 / 6)
    binary = "Add Sub Mul Div Pow Max Min Sum Mean Equal Less Greater LessOrEqual GreaterOrEqual"
    for name in binary.split():
        r.op(name, positive(2, 3, 2), positive(3, 1))
    for name in "And", "Or", "Xor":
        r.op(name, f(2, 3) > 0, f(3) > 0)
    for name in "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Div", "Mod":
        r.op(name, ints(7, -7, 9, -9), ints(2, 2, -4, -4))
    r.op("Mod", floats(7.5, -7.5), floats(2, 2), fmod=1)
    r.op("Pow", ints(2, 3, -1, 2), ints(10, 0, -3, -1))
    r.op("Pow", positive(3), ints(1, 2, -3))
    r.op("BitwiseNot", ints(1, -5))
    r.op("BitShift", below(99, 4, dtype=np.uint8), below(7, 4, dtype=np.uint8), direction="LEFT")
    r.op("Not", f(3) > 0)
    r.op("IsNaN", floats(1, np.nan))
    r.op("IsInf", floats(np.inf, -np.inf, 0), detect_positive=0)
    r.op("Where", f(2, 1, 3) > 0, f(2, 2, 3), f(3))
    r.op("PRelu", f(1, 3, 2, 2), f(3, 1, 1))
    r.op("Clip", f(9) * 4, np.float32(0), np.float32(6))
    r.op("Clip", f(9), np.float32(1), np.float32(-1))
    r.op("Clip", f(9), min=-0.5, opset=9)
    r.op("Cast", f(5) * 3, to=onnx.TensorProto.INT8)
    r.op("Cast", texts("1.5", "-2e3", "INF"), to=onnx.TensorProto.FLOAT)
    r.op("Cast", floats(1.5, 100, 0.1), to=onnx.TensorProto.STRING)
    r.op("CastLike", f(3), np.float16(0))
    r.op("BitCast", f(3), to=onnx.TensorProto.INT32, opset=26)
    r.op("Dropout", f(2, 3), np.float32(0), True, outputs=2)
    for name in "Softmax", "LogSoftmax", "Hardmax":
        r.op(name, f(2, 3, 2, 2), axis=1)
        r.op(name, f(2, 3, 2, 2), axis=2, opset=11)


def reductions(r: Recorder) -> None:
    for name in "Sum", "Mean", "Prod", "Max", "Min", "L1", "L2", "SumSquare", "LogSum", "LogSumExp":
        r.op("Reduce" + name, positive(2, 3, 2, 2), ints(-1, 1), keepdims=0)
    r.op("ReduceMean", f(2, 3, 2), axes=[1], opset=11)
    r.op("ReduceSumSquare", f(2, 3), ints(), noop_with_empty_axes=1)
    r.op("ArgMax", below(2, 2, 5, 3).astype("f"), axis=1, select_last_index=1)
    r.op("ArgMin", f(2, 3, 4), axis=-1, keepdims=0)
    r.op("CumSum", f(2, 3), np.int64(-1), exclusive=1, reverse=1)
    r.op("CumProd", f(2, 3), np.int64(1), opset=26)
    r.op("TopK", below(4, 2, 6, 2), ints(3), axis=1, largest=0, outputs=2)
    r.op("TopK", f(2, 5), k=2, outputs=2, opset=9)
    r.op("Unique", below(2, 2, 7).astype("f"), axis=1, outputs=4)
    r.op("Unique", below(5, 9), sorted=0, outputs=4)
    boxes = np.concatenate([positive(2, 9, 2), positive(2, 9, 2) + 1], 2)
    r.op("NonMaxSuppression", boxes, positive(2, 2, 9), ints(3), floats(0.3), floats(0.5), center_point_box=1)
    r.op("NegativeLogLikelihoodLoss", f(2, 3, 2), below(3, 2, 2), positive(3), ignore_index=1)
    r.op("SoftmaxCrossEntropyLoss", f(2, 3, 2), below(3, 2, 2), reduction="none", outputs=2)


def arrays(r: Recorder) -> None:
    r.op("Constant", value_floats=[1.0, 2.5])
    r.op("ConstantOfShape", ints(2, 3), value=numpy_helper.from_array(ints(7)))
    r.op("Range", np.int64(5), np.int64(1), np.int64(2))
    r.op("EyeLike", f(3, 4), k=1)
    for shape in (0, -1), (2, 2, 3, 4), (2, 6, 4), (12, 2, 2), (1, 2, 6, 1, 4, 1):
        r.op("Reshape", f(2, 6, 2, 2), ints(*shape))
    r.op("Flatten", f(2, 3, 2), axis=-1)
    r.op("Squeeze", f(2, 1, 3, 1), ints(-1, 1))
    r.op("Unsqueeze", f(2, 3, 4), ints(-1, 0, 2))
    r.op("Transpose", f(2, 3, 4))
    r.op("Expand", f(2, 1, 3), ints(2, 1, 4, 1))
    r.op("Tile", f(2, 3), ints(2, 2))
    r.op("Concat", f(1, 2, 2), f(1, 3, 2), axis=-2)
    r.op("Split", f(2, 7, 2), axis=1, num_outputs=3, outputs=3)
    r.op("Split", f(2, 5), axis=-1, split=[2, 3], outputs=2, opset=11)
    r.op("DepthToSpace", f(1, 8, 2, 1), blocksize=2, mode="CRD")
    r.op("SpaceToDepth", f(1, 2, 4, 2), blocksize=2)
    r.op("Slice", f(3, 4, 5), ints(-1, 1), ints(-(2**63), 2**63 - 1), ints(2, 1), ints(-2, 1))
    r.op("Slice", f(3, 4), starts=[1], ends=[9], opset=9)
    for mode in "constant", "reflect", "edge", "wrap":
        r.op("Pad", f(1, 3, 4), ints(2, 0, 1, 2), np.float32(9), ints(-1, 1), mode=mode)
    r.op("Pad", f(3, 4), pads=[-1, 1, 1, -2], value=2.0, opset=10)
    r.op("CenterCropPad", f(5, 2, 3), ints(2, 5), axes=[0, 1])
    r.op("Gather", f(2, 4, 3), np.array([[-1, 0], [2, 1]]), axis=1)
    r.op("GatherElements", f(3, 4, 2), below(4, 2, 2, 2) - 4, axis=1)
    r.op("GatherND", f(2, 3, 4), below(3, 2, 2, 1) - 1, batch_dims=1)
    r.op("Scatter", f(3, 2), np.array([[2, 0]]), f(1, 2), opset=10)
    for reduction in "add", "mul", "max", "min":
        r.op("ScatterElements", f(2, 3), below(3, 2, 3), f(2, 3), axis=1, reduction=reduction)
    r.op("ScatterND", f(3, 2, 2), np.array([[-1, 0], [0, 1]]), f(2, 2))
    r.op("TensorScatter", f(2, 1, 4, 2), f(2, 1, 2, 2), ints(3, 0), mode="circular", opset=24)
    r.op("Compress", f(2, 4), np.array([True, False, True]), axis=1)
    r.op("NonZero", below(2, 2, 3))
    r.op("OneHot", ints(0, -1, 5), np.int64(3), floats(-1, 2), axis=0)
    r.op("Trilu", f(2, 3, 4), np.int64(-1), upper=0)
    r.op("ReverseSequence", f(3, 2, 2), ints(2, 3))


def products(r: Recorder) -> None:
    for a, b in ((3,), (2, 3, 2)), ((2, 2, 3), (3,)), ((3,), (3,)), ((2, 1, 2, 3), (2, 3, 2)):
        r.op("MatMul", f(*a), f(*b))
    r.op("Gemm", f(3, 2), f(4, 3), f(4), transA=1, transB=1, alpha=0.5, beta=2.0)
    r.op("Einsum", f(2, 2, 3), f(3, 4), f(4, 2), equation="...ij, jk, kl")
    r.op("Det", f(2, 3, 3))
    r.op("Attention", f(1, 3, 8), f(1, 2, 4), f(1, 2, 4), q_num_heads=4, kv_num_heads=2, opset=23)
    past = f(1, 2, 2, 2), f(1, 2, 2, 2)
    r.op("Attention", *(f(1, 2, 3, 2) for _ in "qkv"), f(3, 5), *past, is_causal=1, outputs=3, opset=23)
    r.op("RotaryEmbedding", f(1, 2, 3, 6), f(5, 2), f(5, 2), below(5, 1, 3), rotary_embedding_dim=4, opset=23)
    for name, gates in ("RNN", 1), ("GRU", 3), ("LSTM", 4):
        weights = f(2, gates * 2, 3), f(2, gates * 2, 2), f(2, gates * 4)
        # After no steps ONNX Runtime's GRU and LSTM have a state of zeros, but its RNN the initial one.
        lengths = np.array([3, 1, 2 if name == "RNN" else 0], np.int32)
        r.op(name, f(3, 3, 3), *weights, lengths, f(2, 3, 2), hidden_size=2, direction="bidirectional", outputs=2)
    r.op("GRU", f(3, 1, 2), f(1, 6, 2), f(1, 6, 2), f(1, 12), hidden_size=2, linear_before_reset=1, direction="reverse")
    lstm = f(2, 2, 2), f(1, 8, 2), f(1, 8, 2), None, None, f(1, 2, 2), f(1, 2, 2), f(1, 6)
    r.op("LSTM", *lstm, hidden_size=2, input_forget=1, outputs=3)
    chosen: Any = {
        "activations": ["HardSigmoid", "Softsign", "Relu"],
        "activation_alpha": [0.3],
        "activation_beta": [0.4],
    }
    r.op("LSTM", *lstm, hidden_size=2, clip=1.5, **chosen)


def windows(r: Recorder) -> None:
    r.op("Conv", f(1, 4, 7), f(6, 2, 3), f(6), group=2, strides=[2], dilations=[2], pads=[1, 3])
    r.op("Conv", f(1, 2, 5, 6), f(4, 1, 3, 2), group=2, strides=[2, 2], auto_pad="SAME_LOWER")
    r.op("Conv", f(1, 2, 5, 6), f(2, 1, 3, 3), group=2, strides=[1, 2], dilations=[2, 1], pads=[4, 0, 1, 1])
    r.op("Conv", f(1, 2, 3, 4, 3), f(2, 1, 2, 2, 2), group=2, dilations=[1, 2, 1], pads=[1, 0, 0, 0, 1, 1])
    r.op("ConvTranspose", f(1, 2, 3), f(2, 3, 3), f(3), strides=[2], pads=[1, 0], output_padding=[1], dilations=[2])
    r.op("ConvTranspose", f(1, 4, 2, 3), f(4, 2, 3, 2), group=2, strides=[2, 3], pads=[1, 0, 0, 1])
    r.op("ConvTranspose", f(1, 1, 2, 3), f(1, 2, 3, 3), strides=[2, 2], auto_pad="SAME_LOWER")
    r.op("ConvTranspose", f(1, 1, 2, 3), f(1, 2, 3, 3), strides=[2, 2], output_shape=[4, 6])
    r.op("ConvTranspose", f(1, 2, 2, 2, 1), f(2, 1, 2, 2, 2), strides=[2, 1, 2])
    r.op("DeformConv", f(1, 4, 3, 3), f(2, 2, 2, 2), f(1, 16, 2, 2), f(2), f(1, 8, 2, 2), group=2, offset_group=2)
    r.op("Col2Im", f(1, 8, 6), ints(3, 4), ints(2, 2), strides=[1, 2], pads=[0, 1, 0, 1])
    for name in "MaxPool", "AveragePool", "LpPool":
        r.op(name, f(1, 2, 7), kernel_shape=[3], strides=[2], pads=[1, 1])
        r.op(name, f(1, 2, 6, 5), kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 1], ceil_mode=1)
        r.op(name, f(1, 1, 5, 6), kernel_shape=[2, 3], strides=[2, 2], auto_pad="SAME_UPPER")
        r.op(name, f(1, 1, 3, 4, 3), kernel_shape=[2, 2, 2], dilations=[1, 2, 1], pads=[1, 0, 0, 0, 1, 1])
        r.op("Global" + name, f(1, 2, 3, 2))
    r.op(
        "AveragePool",
        f(1, 2, 6, 5),
        kernel_shape=[3, 3],
        strides=[2, 2],
        pads=[1] * 4,
        ceil_mode=1,
        count_include_pad=1,
    )
    for order in 0, 1:
        r.op("MaxPool", f(2, 2, 3, 4), kernel_shape=[2, 2], pads=[1, 0, 0, 1], storage_order=order, outputs=2)
    r.op("MaxUnpool", f(1, 1, 2), np.array([[[1, 2]]]), kernel_shape=[2], strides=[2])
    r.op("BatchNormalization", f(2, 3, 2, 2), f(3), f(3), f(3), positive(3))
    r.op("BatchNormalization", f(2, 3, 2), f(3), f(3), f(3), positive(3), training_mode=1, outputs=3)
    r.op("InstanceNormalization", f(2, 3, 2, 2), f(3), f(3))
    r.op("GroupNormalization", f(2, 4, 2, 2), f(4), f(4), num_groups=2)
    r.op("LayerNormalization", f(2, 3, 4), f(3, 4), f(3, 4), axis=1, outputs=3)
    r.op("RMSNormalization", f(2, 3, 4), f(4), opset=23)
    r.op("MeanVarianceNormalization", f(2, 3, 2, 2))
    r.op("LpNormalization", f(2, 3, 2), axis=1, p=1)
    r.op("LRN", f(1, 5, 2, 2), size=3, alpha=0.5)


def images(r: Recorder) -> None:
    for way in "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric":
        for mode in "nearest", "linear", "cubic":
            r.op("Resize", f(1, 1, 4, 3), None, floats(1, 1, 0.6, 1.7), mode=mode, coordinate_transformation_mode=way)
        r.op("Resize", f(1, 2, 2, 3), None, None, ints(1, 2, 5, 2), mode="linear", coordinate_transformation_mode=way)
    r.op("Resize", f(1, 1, 7, 6), None, None, ints(3, 2), axes=[2, 3], mode="cubic", antialias=1)
    crop: Any = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0, "mode": "linear"}
    r.op("Resize", f(4, 4), floats(0.2, 0.1, 1.3, 0.8), None, ints(3, 3), **crop)
    r.op("Resize", f(1, 1, 5, 2), floats(1, 1, 0.6, 2), opset=10)
    r.op("Upsample", f(1, 1, 2, 2), scales=[1.0, 1.0, 2.0, 3.0], mode="linear", opset=7)
    for mode, padding in ("linear", "zeros"), ("nearest", "border"), ("cubic", "reflection"), ("linear", "reflection"):
        r.op("GridSample", f(2, 2, 3, 4), f(2, 2, 3, 2) + 0.01, mode=mode, padding_mode=padding)
    r.op("AffineGrid", f(1, 2, 3), ints(1, 1, 2, 3))
    regions = np.array([[0, 1, 3.5, 4], [-2, 2, 9, 3], [1, 1, 1.2, 1.1]], np.float32)
    for mode in "avg", "max":
        r.op("RoiAlign", f(2, 2, 5, 6), regions, ints(1, 0, 1), mode=mode, output_height=2, output_width=3)
    r.op("RoiAlign", f(1, 1, 5, 6), regions, ints(0, 0, 0), sampling_ratio=2, spatial_scale=0.5, opset=10)
    r.op("MaxRoiPool", f(2, 2, 5, 6), np.insert(regions, 0, [1, 0, 1], 1), pooled_shape=[2, 2])


def signals(r: Recorder) -> None:
    for name in "Hann", "Hamming", "Blackman":
        r.op(name + "Window", np.int64(6), periodic=0)
    r.op("DFT", f(1, 5, 2, 1), np.int64(6), onesided=1, opset=17)
    r.op("DFT", f(1, 3, 4, 2), None, np.int64(2), inverse=1)
    r.op("STFT", f(2, 10, 1), np.int64(3), f(4))
    r.op("MelWeightMatrix", np.int64(4), np.int64(32), np.int64(8000), np.float32(100), np.float32(3900))


def quantization(r: Recorder) -> None:
    def byte(*shape: int) -> Array:
        return below(256, *shape, dtype=np.uint8)

    r.op("QuantizeLinear", f(2, 3, 2) * 40, positive(3), byte(3).view(np.int8))
    r.op("QuantizeLinear", f(2, 5) * 9, positive(2, 3), byte(2, 3), block_size=2)
    r.op("DequantizeLinear", byte(8, 9).view(np.int8), positive(8), axis=0)
    r.op("DynamicQuantizeLinear", f(2, 3), outputs=3)
    r.op("MatMulInteger", byte(1, 300), byte(300, 2), byte(), byte(2))
    r.op("ConvInteger", byte(1, 2, 3, 3), byte(2, 2, 2, 2), byte(), byte(), pads=[1, 1, 1, 1])
    step = np.float32(0.03)
    r.op("QLinearMatMul", byte(2, 3), step, byte(), byte(3, 2), step, byte(), step * 9, byte())
    convolution = byte(1, 2, 3, 3), step, byte(), byte(2, 1, 2, 2), positive(2) / 50, byte(), step * 9, byte()
    r.op("QLinearConv", *convolution, below(99, 2, dtype=np.int32), group=2)


def classical(r: Recorder) -> None:
    r.op("StringConcat", texts("a", ""), texts("b"))
    r.op("RegexFullMatch", texts("ab", "abc"), pattern="a.")
    r.op("StringSplit", texts(" a  b c ", "", "d"), outputs=2)
    r.op("StringSplit", texts("a,,b,c", "d"), delimiter=",", maxsplit=2, outputs=2)
    r.op("StringNormalizer", texts("a.", "ab", "c"), stopwords=["a."], is_case_sensitive=1, locale="C")
    grams: Any = {"ngram_counts": [0, 2], "ngram_indexes": [0, 1, 2, 3], "pool_int64s": [0, 1, 0, 1, 2, 2]}
    sizes: Any = {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 2}
    r.op("TfIdfVectorizer", below(3, 2, 8), mode="TFIDF", weights=[0.5, 2.0, 3.0, 4.0], **grams, **sizes)

    def ml(name: str, *inputs: Any, opset: int = 3, **attributes: Any) -> None:
        r.op(f"{ML}.{name}", *inputs, opset=opset, **attributes)

    ml("ArrayFeatureExtractor", f(2, 4), ints(3, 1))
    ml("Binarizer", f(5), threshold=0.5)
    ml("Scaler", f(2, 2), offset=[1.0, 2.0], scale=[3.0, 4.0])
    for norm in "MAX", "L1", "L2":
        ml("Normalizer", f(2, 3), norm=norm)
    ml("Imputer", floats(1, np.nan).reshape(1, 2), imputed_value_floats=[5.0, 6.0], replaced_value_float=np.nan)
    ml("LabelEncoder", texts("b", "z", "a"), keys_strings=["a", "b"], values_int64s=[4, 5])
    ml("LabelEncoder", floats(np.nan, 2, 3), keys_floats=[2.0, np.nan], values_strings=["two", "none"], opset=4)
    ml("CategoryMapper", ints(2, 9), cats_strings=["a", "b"], cats_int64s=[1, 2])
    ml("OneHotEncoder", ints(4, 9, 2), cats_int64s=[2, 4])
    ml("LinearRegressor", f(2, 3), coefficients=f(6).tolist(), intercepts=[1.0, 2.0], targets=2)
    linear: Any = {"coefficients": f(6).tolist(), "intercepts": [0.5, 0.0, 0.25], "post_transform": "SOFTMAX"}
    ml("LinearClassifier", f(4, 2), classlabels_strings=["a", "b", "c"], outputs=2, **linear)
    nodes: Any = {
        "nodes_treeids": [0] * 5 + [1] * 3,
        "nodes_nodeids": [0, 1, 2, 3, 4, 0, 1, 2],
        "nodes_featureids": [0, 0, 1, 0, 0, 1, 0, 0],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "BRANCH_GT", "LEAF", "LEAF", "BRANCH_LT", "LEAF", "LEAF"],
        "nodes_values": [0.0, 0.0, 0.5, 0.0, 0.0, -0.5, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 3, 0, 0, 1, 0, 0],
        "nodes_falsenodeids": [2, 0, 4, 0, 0, 2, 0, 0],
        "nodes_missing_value_tracks_true": [1, 0, 0, 0, 0, 0, 0, 0],
    }

    def votes(prefix: str, targets: list[int], weights: Array) -> Any:
        columns = {"treeids": [0, 0, 0, 1, 1], "nodeids": [1, 3, 4, 1, 2], "ids": targets, "weights": weights.tolist()}
        return nodes | {f"{prefix}_{name}": column for name, column in columns.items()}

    x = np.append(f(7, 2), np.full((1, 2), np.nan, np.float32), 0)
    for aggregate in "AVERAGE", "MIN":
        ml(
            "TreeEnsembleRegressor",
            x,
            n_targets=2,
            aggregate_function=aggregate,
            **votes("target", [0, 1, 0, 1, 0], f(5)),
        )
    classes = votes("class", [0, 1, 2, 1, 0], positive(5))
    ml("TreeEnsembleClassifier", x, classlabels_int64s=[5, 6, 7], base_values=[0.5, 0.0, 0.25], outputs=2, **classes)
    for transform, weights in ("NONE", positive(5) / 4), ("LOGISTIC", floats(-1, 2, 0.5, -0.25, 0.75)):
        binary = votes("class", [0] * 5, weights)
        ml("TreeEnsembleClassifier", x, classlabels_int64s=[0, 1], post_transform=transform, outputs=2, **binary)
    sets: Any = {
        "nodes_modes": numpy_helper.from_array(np.array([6, 1], np.uint8)),
        "nodes_splits": numpy_helper.from_array(floats(0, 1)),
        "membership_values": numpy_helper.from_array(floats(0, 2, np.nan)),
        "leaf_weights": numpy_helper.from_array(f(3)),
        "nodes_featureids": [0, 1], "nodes_truenodeids": [1, 0], "nodes_trueleafs": [0, 1],
        "nodes_falsenodeids": [2, 1], "nodes_falseleafs": [1, 1], "leaf_targetids": [0, 1, 0], "tree_roots": [0],
    }  # fmt: skip
    ml("TreeEnsemble", below(3, 8, 2).astype("f"), n_targets=2, opset=5, **sets)


def control(r: Recorder) -> None:
    for condition in True, False:
        r.graph(
            """If () => (y) { y = If <then_branch = t () => (float[?, ?] a) { a = Concat <axis = 0> (x, x) },
                else_branch = e () => (float[?, ?] b) { b = Neg(x) }> (c) }""",
            x=f(2, 3), c=condition,
        )  # fmt: skip
    for trips in 3, 9:
        r.graph(
            """Loop () => (grown, sums) { grown, sums = Loop <body = b (int64 i, bool c, float[?] v) => (bool more,
                float[?] longer, float[1] s) <int64 limit = {10}> {
                longer = Concat <axis = 0> (v, x) s = ReduceSum(longer) n = Size(longer) more = Less(n, limit) }>
                (m, go, x) }""",
            x=f(2), m=np.int64(trips), go=True,
        )  # fmt: skip
    r.graph(
        """Loop () => (y) { y = Loop <body = outer (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
            d = Identity(c) w = Loop <body = inner (int64 j, bool e, float[2] p) => (bool g, float[2] q) {
            g = Identity(e) q = Add(p, x) }> (i, c, v) }> (m, go, x) }""",
        x=f(2), m=np.int64(4), go=True,
    )  # fmt: skip
    body = "body = b (float[2] s, float[2] row) => (float[2] t, float[2] out) { t = Add(s, row) out = Mul(t, row) }"
    r.graph(
        f"""Scan () => (last, y) {{ last, y = Scan <{body}, num_scan_inputs = 1, scan_input_axes = [1],
            scan_input_directions = [1], scan_output_axes = [-1], scan_output_directions = [1]> (s0, x) }}""",
        s0=f(2), x=f(2, 3),
    )  # fmt: skip
    r.graph(
        f"Scan () => (last, y) {{ last, y = Scan <{body}, num_scan_inputs = 1, directions = [1]> (n, s0, x) }}",
        opset=8, n=ints(3, 2), s0=f(2, 2), x=f(2, 3, 2),
    )  # fmt: skip
    r.graph(
        """Sequence () => (y, item, n) {
            parts = SplitToSequence <axis = 1> (x, width) more = SequenceInsert(parts, x, at)
            fewer = SequenceErase(more, width) item = SequenceAt(fewer, at) n = SequenceLength(fewer)
            mapped = SequenceMap <body = b (float[2, ?] a) => (float[2, ?] c) { c = Neg(a) }> (fewer)
            y = ConcatFromSequence <axis = -1> (mapped) }""",
        x=f(2, 5), width=np.int64(2), at=np.int64(-2),
    )  # fmt: skip
    r.graph(
        """Sequence () => (y, pair) { none = SequenceEmpty()
            all = Loop <body = b (int64 i, bool c, seq(float[?]) s) => (bool d, seq(float[?]) t) {
                d = Identity(c) row = Gather(x, i) t = SequenceInsert(s, row) }> (m, go, none)
            y = ConcatFromSequence <axis = 1, new_axis = 1> (all)
            two = SequenceConstruct(x, x) pair = ConcatFromSequence <axis = 0> (two) }""",
        x=f(3, 2), m=np.int64(3), go=True,
    )  # fmt: skip
    r.graph(
        """Optional () => (y, has) { some = Optional(x) y = OptionalGetElement(some) has = OptionalHasElement(some) }""",
        x=f(2),
    )
    r.graph(
        """Function () => (y) { a = local.Twice <slope = 0.5> (x) y = local.Leak(a) }
        <domain: "local", opset_import: ["": 21]>
        Leak <alpha: float = 0.25> (x, most) => (y) { t = LeakyRelu <alpha: float = @alpha> (x) y = Clip(t, , most) }
        <domain: "local", opset_import: ["": 21, "local": 1]>
        Twice <slope> (x) => (y) { t = local.Leak <alpha: float = @slope> (x) y = Add(t, t) }""",
        x=f(2, 3),
    )
    r.graph(
        """Network () => (y) <int64[5] split = {0, 2, 2, 4, 4}, int64[4] joined = {0, -1, 4, 4}> {
            a = Conv <pads = [1, 1, 1, 1]> (x, w) b = BatchNormalization(a, s, s, s, s) c = Relu(b)
            d = Reshape(c, split) e = Transpose <perm = [0, 2, 1, 3, 4]> (d) g = Reshape(e, joined)
            h = GlobalAveragePool(g) i = Sigmoid(h) j = Mul(g, i) k = Concat <axis = 1> (j, x)
            l = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (k) y = Flatten(l) }""",
        x=f(2, 2, 4, 4), w=f(4, 2, 3, 3), s=positive(4),
    )  # fmt: skip


def main() -> None:
    families = elementwise, reductions, arrays, products, windows, images, signals, quantization, classical, control
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        recorder = Recorder(archive)
        for family in families:
            family(recorder)
    # The files are tiny and alike, so they compress far better together.
    pathlib.Path(sys.argv[1]).write_bytes(gzip.compress(buffer.getvalue(), mtime=0))


if __name__ == "__main__":
    main()
