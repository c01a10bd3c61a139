"""Records what Caffe2 makes of small nets, for the tests of package caffe2. Needs PyTorch 1.10.

usage: caffe2_goldens.py OUT.jsonl.gz [ROUNDS]

Each round draws every kind of case once more. An operator that Caffe2 rejects is left out. One that has a gradient is
recorded with its gradient operators after it.
"""

import base64
import gzip
import json
import random
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from caffe2.proto import caffe2_pb2
from caffe2.python import core, workspace
from numpy import ndarray as Array

DTYPES = {
    "float32": 1,
    "float64": 2,
    "int32": 3,
    "uint8": 4,
    "int16": 5,
    "int8": 6,
    "int64": 9,
    "bool": 10,
    "uint16": 17,
}
between = random.randint
rng = np.random.default_rng(1)


def pick(choices: Sequence[Any]) -> Any:
    return random.choice(choices)


def f(*shape: int) -> Array:
    return np.asarray(rng.standard_normal(shape), np.float32)


def positive(*shape: int) -> Array:
    return np.asarray(rng.uniform(0.1, 0.9, shape), np.float32)


def ties(*shape: int) -> Array:
    return np.asarray(rng.integers(-2, 3, shape), np.float32)


def below(limit: int, *shape: int, dtype: str = "int32") -> Array:
    return np.asarray(rng.integers(0, limit, shape), dtype)


def sizes(n: int, lo: int = 1, hi: int = 3) -> list[int]:
    return [between(lo, hi) for _ in range(n)]


def image(order: str, batch: int, channels: int, spatial: Sequence[int]) -> list[int]:
    return [batch, channels, *spatial] if order == "NCHW" else [batch, *spatial, channels]


def encode(value: Array) -> dict[str, Any]:
    data = base64.b64encode(value.tobytes()).decode()
    return {"dtype": DTYPES[value.dtype.name], "shape": list(value.shape), "data": data}


class Recorder:
    def __init__(self) -> None:
        self.cases: list[dict[str, Any]] = []

    def op(self, kind: str, *inputs: Array, **args: Any) -> None:
        """Records an operator with its arguments, of which two are the recorder's own.

        `outputs` counts the outputs, and `over` lists the input that each of the first ones overwrites, or -1.
        """
        outputs, over = args.pop("outputs", 1), args.pop("over", ())
        feeds = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs)}
        names = [f"x{over[i]}" if i < len(over) and over[i] >= 0 else f"y{i}" for i in range(outputs)]
        forward = core.CreateOperator(kind, list(feeds), names, **args)
        results = self.run([forward], feeds, names)
        if results is None:
            return
        ops = [forward]
        case: dict[str, Any] = {"id": f"{kind}/{len(self.cases)}"}
        seeded = range(outputs) if kind == "Split" else [1 if kind == "SoftmaxWithLoss" else 0]
        seeds = [f"dy{i}" if i in seeded else None for i in range(outputs)]
        try:
            backward, gradients = core.GradientRegistry._GetGradientForOpCC(forward, seeds)
        except (RuntimeError, AssertionError):
            backward, gradients = [], []
        wanted = [getattr(g, "values", g) for g in gradients if g is not None]
        more = feeds | {f"dy{i}": f(*results[names[i]].shape) for i in seeded}
        mistaken = kind == "SpatialBN" and args["is_test"]  # Caffe2 takes the variance for the inverse deviation.
        if backward and not mistaken and (both := self.run([forward, *backward], more, names + wanted)):
            ops, feeds, results = [forward, *backward], more, both
            case["seeds"] = [seed or "" for seed in seeds]
        net = base64.b64encode(caffe2_pb2.NetDef(op=ops).SerializeToString()).decode()
        tensors = {
            "feeds": {k: encode(v) for k, v in feeds.items()},
            "outputs": {k: encode(v) for k, v in results.items()},
        }
        self.cases.append(case | {"net": net} | tensors)

    @staticmethod
    def run(ops: Sequence[Any], feeds: dict[str, Array], fetches: Sequence[str]) -> "dict[str, Array] | None":
        workspace.ResetWorkspace()
        for name, value in feeds.items():
            workspace.FeedBlob(name, value)
        try:
            workspace.RunOperatorsOnce(ops)
        except RuntimeError:
            return None
        return {name: workspace.FetchBlob(name) for name in fetches}


def window(n: int, kernel: list[int], pooling: bool) -> dict[str, Any]:
    args: dict[str, Any] = {"kernels": kernel, "strides": sizes(n)}
    mode = pick([0, 0, 0, 1, 2, 3] if pooling else [0, 0, 0, 1, 2])
    if mode in (0, 3):
        args["pads"] = [between(0, k - 1 if pooling else 2) for k in kernel * 2]
    if mode == 3:  # Caffe2 reads out of bounds for a window that is all padding.
        args["strides"] = [between(1, k) for k in kernel]
    if mode == 0 and not pooling:
        args["dilations"] = sizes(n, 1, 2)
    return args | {"legacy_pad": mode}


def windows(r: Recorder) -> None:
    for order in ("NCHW", "NHWC"):
        for n in (1, 2, 3):
            kernel, groups, (inputs, outputs) = sizes(n, 1, 3 if n < 3 else 2), between(1, 2), sizes(2, 1, 2)
            spatial = sizes(n, 3, 6 if n < 3 else 4)
            x, w = (
                f(*image(order, between(1, 2), groups * inputs, spatial)),
                f(*image(order, groups * outputs, inputs, kernel)),
            )
            r.op(
                "Conv", x, w, *pick([[], [f(groups * outputs)]]), order=order, group=groups, **window(n, kernel, False)
            )
            shape = image(order, 1, 2, spatial)
            r.op("MaxPool", ties(*shape), order=order, **window(n, kernel, True))
            r.op("AveragePool", f(*shape), order=order, count_include_pad=between(0, 1), **window(n, kernel, True))
        r.op(pick(["MaxPool", "AveragePool"]), ties(*sizes(between(3, 5))), order=order, global_pooling=1)
        kernel, strides, groups = sizes(2), sizes(2), between(1, 2)
        r.op(
            "ConvTranspose",
            f(*image(order, 2, 2 * groups, sizes(2, 2, 3))),
            f(*image(order, 2 * groups, 2, kernel)),
            f(2 * groups),
            order=order,
            group=groups,
            kernels=kernel,
            strides=strides,
            pads=sizes(4, 0, 1),
            adjs=[between(0, s - 1) for s in strides],
        )


def images(r: Recorder) -> None:
    order = pick(["NCHW", "NHWC"])
    x, scale, bias = f(*image(order, 2, 4, [2, 3])), f(4), f(4)
    r.op("SpatialBN", x, scale, bias, f(4), positive(4), order=order, is_test=1)
    r.op("SpatialBN", x, scale, bias, f(4), positive(4), order=order, is_test=0, outputs=5, over=[-1, 3, 4])
    r.op("InstanceNorm", x, scale, bias, order=order, outputs=pick([1, 3]))
    r.op("GroupNorm", x, scale, bias, order=order, group=pick([1, 2]), outputs=3)
    r.op("AffineChannel", x, scale, bias, order=order, is_learnable=between(0, 1))
    r.op("LRN", x, order=order, size=pick([1, 3, 5]), alpha=0.3, beta=0.75, bias=1.5, outputs=between(1, 2))
    r.op("PRelu", x, positive(pick([1, 4])), order=order)
    r.op("ChannelShuffle", f(*image(order, 1, 6, [2, 2])), order=order, group=2)
    for mode in ("constant", "reflect", "edge"):
        r.op("PadImage", f(*image(order, 1, 2, [3, 4])), order=order, mode=mode, value=1.5, pads=sizes(4, 0, 2))
    scales = {"height_scale": random.uniform(1, 2.5), "width_scale": random.uniform(1, 2.5)}
    r.op("ResizeNearest", f(1, 2, 3, 2), order=order, **scales)
    r.op("UpsampleBilinear", f(1, 2, 3, 2), **scales)
    r.op("UpsampleBilinear", f(1, 2, 3, 2), 1 + positive(2))
    r.op("LayerNorm", f(2, 3, 4), axis=pick([1, 2, -1]), outputs=3)
    r.op("LayerNorm", f(2, 3, 4), f(4), f(4), axis=2, elementwise_affine=1, outputs=3)
    r.op(pick(["NCHW2NHWC", "NHWC2NCHW"]), x)


def elementwise(r: Recorder) -> None:
    shape = sizes(between(1, 3), 2, 3)
    kinds = "Abs Elu Exp LeakyRelu Negative Relu Sigmoid Sign Softplus Sqr Swish Tanh Copy Normalize"
    for kind in kinds.split():
        r.op(kind, f(*shape))
    for kind in ("Log", "Logit", "Sqrt"):
        r.op(kind, positive(*shape))
    r.op("Clip", f(*shape), **pick([{"min": -0.5}, {"max": 0.5}, {"min": 0.0, "max": 6.0}]))
    r.op("Scale", f(*shape), scale=1.5)
    r.op("ReplaceNaN", np.array([1, np.nan], np.float32), value=2.0)
    r.op("Dropout", f(*shape), is_test=1)
    r.op("Pow", positive(*shape), exponent=1.7)
    r.op("Pow", positive(*shape), f(*shape))
    for kind in ("Add", "Sub", "Mul", "Div"):
        r.op(kind, f(2, 1, 3), 1 + positive(*pick([(4, 1), (3,), (), (2, 2, 1, 1)])))
        r.op(kind, f(2, 3, 2), 1 + positive(*pick([(3,), (3, 1), (1,), (3, 2)])), broadcast=1, axis=1)
    r.op("Div", below(20, 5) - 10, below(3, 5) + 2)
    r.op(pick(["EQ", "NE", "LT", "LE", "GT", "GE"]), ties(2, 3), ties(3), broadcast=between(0, 1))
    r.op(pick(["And", "Or", "Xor"]), f(2, 3) > 0, f(2) > 0, broadcast=1, axis=0)
    r.op("Not", f(3) > 0)
    for kind in ("Sum", "Max", "Min", "Mean"):
        r.op(kind, *(ties(*shape) for _ in range(between(1, 3))))
    r.op("WeightedSum", f(*shape), f(1), f(*shape), f(1), grad_on_w=between(0, 1))
    r.op("Where", f(2) > 0, f(2, 3), f(2, 3), broadcast_on_rows=1)
    r.op("Cast", np.asarray(positive(4) * 9, pick(list(DTYPES))), to=pick([1, 2, 5, 6, 7, 8, 9, 10, 13, "double"]))


def arrays(r: Recorder) -> None:
    x, axis = ties(2, 3, 4), between(0, 2)
    r.op("Reshape", x, shape=pick([[0, -1], [-1, 0, 2], [24]]), outputs=2)
    r.op("Reshape", f(*pick([(0, 3), (2, 0)])), shape=pick([[0, 0], [0, -1], [-1, 3], [0], [4, 0], [0, 5]]), outputs=2)
    r.op("Reshape", x, np.array([4, -1], pick(["int32", "int64"])), outputs=2)
    r.op("Flatten", x, axis=between(0, 3))
    r.op("ExpandDims", x, dims=pick([[0], [4, 1]]))
    r.op("Squeeze", f(1, 2, 1), dims=pick([[0], [2, 0]]))
    r.op("Transpose", x, **pick([{}, {"axes": [1, 2, 0]}]))
    r.op("Shape", x, **pick([{}, {"axes": [2, 0]}]))
    r.op("Concat", x, f(2, 3, 4), axis=axis, add_axis=between(0, 1), outputs=2)
    r.op("Split", x, axis=1, outputs=3, add_axis=between(0, 1))
    r.op("Split", x, np.array([1, 3], np.int32), axis=-1, outputs=2)
    r.op("Slice", x, starts=[0, pick([0, 1, -3]), 0], ends=[-1, pick([-1, 2, 9]), 4])
    r.op("Slice", x, np.array([0, 0, 1], np.int32), np.array([-1, -1, -2], np.int32))
    r.op("Tile", x, tiles=2, axis=axis)
    r.op("Gather", x, below(2, 2, 2, dtype=pick(["int32", "int64"])), axis=axis)
    r.op("Gather", x, np.array([-1, 0], np.int32), **pick([{}, {"axis": 1, "wrap_indices": 1}]))
    r.op("BatchGather", x, below(3, 2, 2), match_outer=between(0, 1))
    r.op("OneHot", below(4, 3, dtype="int64"), np.array(4))
    r.op(pick(["ArgMax", "ArgMin"]), x, axis=axis, keepdims=between(0, 1))
    r.op("TopK", x, k=between(1, 4), axis=axis, outputs=between(2, 3))
    r.op("ScatterWeightedSum", f(3, 2), f(1), below(3, 4), f(4, 2), f(1), over=[0])
    r.op("ScatterAssign", f(3, 2), np.array([2, 0]), f(2, 2), over=[0])
    r.op("ConstantFill", x, extra_shape=[2], **pick([{"value": 3}, {"value": 1.5}, {"value": True, "dtype": 5}]))
    r.op("ConstantFill", np.array([2, 1]), input_as_shape=1)
    r.op(pick(["GivenTensorIntFill", "GivenTensorInt64Fill", "GivenTensorBoolFill"]), shape=[2], values=[1, 0])
    r.op(pick(["GivenTensorFill", "GivenTensorDoubleFill"]), f(1, 2), values=[0.5, 0.25])
    for kind in ("Sum", "Mean", "Max", "Min"):
        r.op("Reduce" + kind, x, keepdims=between(0, 1), **pick([{}, {"axes": [axis]}, {"axes": [2, 0]}]))
        r.op("Reduce" + kind, f(0, 2), axes=[0])
    for kind in ("FrontSum", "FrontMean", "BackSum", "BackMean"):
        r.op("Reduce" + kind, x, num_reduce_dim=between(0, 3))
        r.op("Reduce" + kind, f(3, 3), below(3, 3) + 1)
    r.op("SumElements", x, average=between(0, 1))
    r.op("AveragedLoss", f(5))


def layers(r: Recorder) -> None:
    flags = {"trans_a": between(0, 1), "trans_b": between(0, 1)}
    r.op("FC", f(2, 3, 2), *pick([(f(4, 6), f(4)), (f(4, 3, 2), f(4))]))
    r.op("FCTransposed", f(2, 3, 2), f(2, 4), f(4), axis=2)
    r.op("MatMul", f(3, 3), f(3, 3), **flags)
    r.op("MatMul", f(2, 2, 3), f(3, 2, 2), axis_a=2)
    r.op("BatchMatMul", f(2, 3, 3), f(2, 3, 3), **flags)
    r.op("BatchMatMul", f(*pick([(3,), (2, 1, 3, 3)])), f(*pick([(3,), (2, 3, 3)])), broadcast=1, **flags)
    r.op("DotProduct", f(2, 3), f(2, 3))
    r.op("SquaredL2Distance", f(2, 3), f(2, 3))
    r.op("Softmax", f(2, 3, 2), axis=between(0, 2))
    weights, loss = pick([[], [positive(3)]]), {"outputs": 2, "scale": 0.5, "average_by_batch_size": between(0, 1)}
    r.op("SoftmaxWithLoss", f(3, 4), below(4, 3), *weights, **loss)
    r.op("SoftmaxWithLoss", f(3, 2), np.array([[0.25, 0.75]] * 3, np.float32), *weights, label_prob=1, **loss)
    r.op("LabelCrossEntropy", positive(3, 4), below(4, 3))
    r.op(
        "SigmoidCrossEntropyWithLogits",
        4 * f(2, 3),
        positive(2, 3),
        **pick([{}, {"log_D_trick": 1}, {"unjoined_lr_loss": 1}]),
    )
    r.op("Accuracy", ties(6, 4), below(4, 6), top_k=between(1, 2))
    lengths = np.array([2, 0, 3], np.int32)
    for kind in ("Sum", "Mean"):
        r.op("Lengths" + kind, f(5, 2), lengths)
        r.op("SparseLengths" + kind, f(4, 2), below(4, 5), lengths)
    r.op("SparseLengthsWeightedSum", f(4, 2), f(5), below(4, 5, dtype="int64"), lengths, grad_on_weights=between(0, 1))
    for kind in ("LengthsToSegmentIds", "LengthsToRanges", "LengthsRangeFill"):
        r.op(kind, lengths)


def optimizers(r: Recorder) -> None:
    decay = pick([0.0, 0.1])
    r.op("Iter", np.array([3]), over=[0])
    r.op("Iter")
    r.op("MomentumSGDUpdate", f(3), f(3), f(1), f(3), over=[0, 1, 3], outputs=3, momentum=0.9, nesterov=between(0, 1))
    r.op("MomentumSGD", f(3), f(3), f(1), outputs=2, momentum=0.9)
    r.op("Adagrad", f(3), positive(3), f(3), f(1), outputs=between(2, 4), decay=0.9, weight_decay=decay)
    r.op(
        "SparseAdagrad", f(3, 2), positive(3, 2), below(3, 5), f(5, 2), f(1), over=[0, 1], outputs=2, weight_decay=decay
    )
    r.op("Adam", f(3), f(3), positive(3), f(3), f(1), np.array([between(0, 9)]), outputs=between(3, 4))
    warm = {"start_warmup_multiplier": 0.2, "constant_warmup_num_iter": 5, "linear_warmup_num_iter": 8}
    policies: dict[str, dict[str, Any]] = {
        "fixed": {},
        "step": {"stepsize": 4, "gamma": 0.5},
        "exp": {"gamma": 0.9},
        "inv": {"gamma": 0.1, "power": 0.7},
        "poly": {"max_iter": 50, "power": 2.0},
        "linearWarmup": {"start_multiplier": 0.2, "num_iter": 20},
        "constantWarmup": {"num_iter": 20},
        "gate": {"multiplier_1": 0.2, "multiplier_2": 0.7, "num_iter": 20},
        "pieceWarmup": {"m1": 0.1, "n1": 10, "m2": 0.2, "n2": 20, "m3": 0.3},
        "hill": {"num_iter": 10, "start_multiplier": 0.1, "gamma": 0.2, "power": 0.8, "end_multiplier": 0.3},
        "alter": {"active_period": 3, "inactive_period": 2, "active_first": between(0, 1)},
        "slope": {"num_iter_1": 10, "multiplier_1": 0.9, "num_iter_2": 25, "multiplier_2": 0.2},
        "cyclical": {"max_lr": 0.9, "stepsize": 4, "decay": 0.9},
        "cosine": {"min_lr": 0.1, "max_lr": 0.6, "period": 7, "t_mult": pick([1.0, 1.5]), "lr_shrink": 0.9},
        "constantThenLinearWarmup": warm,
        "compositeCyclical": warm | {"cyclical_max_lr": 0.9, "cyclical_step_size": 3, "cyclical_decay": 0.9},
        "compositeCosine": warm | {"cosine_period": 7, "cosine_t_mult": 1.5},
        "composite": {
            "sub_policy_num_iters": [10, 15],
            "sub_policy_0_policy": "fixed",
            "sub_policy_1_policy": "exp",
            "sub_policy_1_gamma": 0.9,
            "sub_policy_1_lr_scale": 0.5,
        },
    }
    for policy, args in policies.items():
        r.op("LearningRate", np.array([between(0, 40)]), base_lr=0.5, policy=policy, **args)


def main(path: str, rounds: str = "2") -> None:
    random.seed(1)
    r = Recorder()
    for _ in range(int(rounds)):
        for family in (windows, images, elementwise, arrays, layers, optimizers):
            family(r)
    lines = "".join(json.dumps(case, separators=(",", ":")) + "\n" for case in r.cases)
    with open(path, "wb") as out:
        out.write(gzip.compress(lines.encode(), mtime=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
