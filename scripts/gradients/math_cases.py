"""Element-wise ops, reductions and products."""

import numpy as np
from gradient_recorder import Recorder, raw, tf


def record(r: Recorder) -> None:
    unary(r)
    binary(r)
    reductions(r)
    products(r)


def unary(r: Recorder) -> None:
    analytic = (
        "Neg Square Exp Expm1 Log Log1p Sin Cos Tan Sinh Cosh Asin Acos Atan Asinh Atanh Reciprocal Inv Sqrt Rsqrt"
    )
    for op in [*analytic.split(), "Tanh", "Sigmoid"]:
        r.op(op, x=r.real(2, 3, low=0.2, high=0.8))
        r.op(op, x=r.complex(3))
    r.op("Acosh", x=r.positive(3) + 1)
    r.op("Acosh", x=r.complex(3))
    for op in ["Abs", "Sign", "Erf", "Erfc", "Dawsn", "FresnelCos", "FresnelSin", "Floor", "Ceil", "Round", "Rint"]:
        r.op(op, x=r.real(4))
    for op in ["Erfinv", "Ndtri", "Lgamma", "Digamma", "Expint", "Spence"]:
        r.op(op, x=r.real(4, low=0.1, high=0.9))
    for kind in ["I0", "I1", "I0e", "I1e", "J0", "J1"]:
        r.op("Bessel" + kind, x=r.real(4))
    for kind in ["K0", "K1", "K0e", "K1e", "Y0", "Y1"]:
        r.op("Bessel" + kind, x=r.positive(4))
    for op in ["BesselI1", "BesselI1e", "BesselJ1"]:
        r.op(op, x=np.zeros(1), python=False, orders=1)
    r.op("Spence", x=np.ones(1), orders=0)
    for name in ["Reciprocal", "Inv", "Sqrt", "Rsqrt", "Tanh", "Sigmoid"]:
        r.op(name + "Grad", y=r.positive(3), dy=r.real(3))
        r.op(name + "Grad", y=r.complex(3), dy=r.complex(3), python=False)
    for op in ["Real", "Imag", "Angle"]:
        r.op(op, input=r.complex(3), Tout=tf.float64)
    r.op("Conj", input=r.complex(3))
    r.op("ComplexAbs", x=r.complex(3), Tout=tf.float64)
    r.op("Complex", real=r.real(2, 1), imag=r.real(3), Tout=tf.complex128)
    r.op("Cast", x=r.single(3), DstT=tf.float64)
    r.op("Cast", x=r.real(3), DstT=tf.complex128)
    r.op("Cast", x=r.complex(3), DstT=tf.float64)
    for half in (tf.float16, tf.bfloat16):
        r.case("half", lambda x: tf.cast(tf.square(tf.cast(x, half)), tf.float32), r.single(3), orders=0)  # noqa: B023


def binary(r: Recorder) -> None:
    for op in [
        "Add",
        "AddV2",
        "Sub",
        "Mul",
        "MulNoNan",
        "Div",
        "RealDiv",
        "DivNoNan",
        "Pow",
        "Xlogy",
        "Xlog1py",
        "Xdivy",
    ]:
        r.op(op, x=r.positive(2, 1, 3), y=r.positive(4, 1))
        r.op(op, x=r.complex(2, 2), y=r.complex(), python=op not in ("MulNoNan", "Xlogy", "Xlog1py", "Xdivy"))
    for op in ["SquaredDifference", "Maximum", "Minimum", "FloorMod", "FloorDiv", "Atan2"]:
        r.op(op, x=r.real(2, 1, 3), y=r.real(4, 1))
    r.op("SquaredDifference", x=r.complex(3), y=r.complex(3), python=False)
    r.op("Mul", x=r.real(0, 3), y=r.real(1, 3))
    r.case("same operand", lambda x: x * x + x, r.real(2, 3))
    ties = np.array([1.0, 2.0, 0.0]), np.array([1.0, 0.0, 0.0])
    for op in ["Maximum", "Minimum", "DivNoNan"]:
        r.op(op, x=ties[0], y=ties[1], orders=0)
    for op in ["Xlogy", "Xdivy", "Xlog1py"]:
        r.op(op, x=np.array([0.0, 0.0, 2.0]), y=np.array([0.0, 3.0, 3.0]), orders=0)
    r.op("Pow", x=np.array([-2.0, 0.0, 3.0]), y=np.array([2.0, 2.0, 0.0]), orders=0)
    r.op("NextAfter", x1=r.real(2, 2), x2=r.real(2))
    r.op("Igamma", a=r.positive(2, 1), x=r.positive(3), orders=1)
    r.op("Igammac", a=r.positive(3), x=r.positive(3), orders=1)
    r.op("Polygamma", a=np.float64(2), x=r.positive(2, 2))
    r.op("Zeta", x=np.float64(3.5), q=r.positive(2, 2))
    r.op("Betainc", a=np.float64(1.5), b=np.float64(0.5), x=r.real(2, low=0.1, high=0.9))
    r.op("AddN", inputs=[r.real(2), r.real(2), r.real(2)])
    r.op("AccumulateNV2", inputs=[r.real(2), r.real(2)], shape=[2])
    r.op("Select", condition=[True, False], x=r.real(2, 3), y=r.real(2, 3))
    r.op("SelectV2", condition=[True, False, True], t=r.real(2, 1), e=r.real())
    r.op("ClipByValue", t=r.real(8), clip_value_min=np.array(-0.5), clip_value_max=np.array(0.7))
    r.op("Cross", a=r.real(2, 3), b=r.real(2, 3))


def reductions(r: Recorder) -> None:
    for op in ["Sum", "Mean", "Max", "Min", "Prod", "EuclideanNorm"]:
        r.op(op, input=r.real(2, 3, 2), axis=[-1, 0])
        r.op(op, input=r.real(2, 3), axis=1, keep_dims=True)
        r.case(op, lambda x: getattr(raw, op)(input=x, axis=tf.zeros([0], tf.int32)), r.real())  # noqa: B023
    for op in ["Sum", "Mean", "Prod"]:
        r.op(op, input=r.complex(2, 3), axis=0)
        r.op(op, input=r.real(0, 3), axis=1)
    r.case(
        "computed axes", lambda x: tf.reduce_mean(x, tf.cast(x[0, :1] * 0, tf.int64) - 1), r.real(2, 3), python=False
    )
    zeros = np.array([[2.0, 0.0, 3.0, 0.5], [0.0, 4.0, 0.0, 1.5]])
    r.op("Prod", input=zeros, axis=1)
    r.op("Max", input=zeros * 0, axis=1, orders=0)
    for exclusive in (False, True):
        for reverse in (False, True):
            for op in ["Cumsum", "Cumprod"]:
                r.op(op, x=r.real(2, 4), axis=-1, exclusive=exclusive, reverse=reverse)
            r.op("CumulativeLogsumexp", x=r.real(4, 2), axis=0, reverse=reverse)
            r.op("Cumprod", x=zeros, axis=1, exclusive=exclusive, reverse=reverse, python=False, orders=1)
    r.case(
        "exclusive logsumexp",
        lambda x: raw.CumulativeLogsumexp(x=x, axis=0, exclusive=True)[1:],
        r.real(4),
        python=False,
    )
    r.op("Cumprod", x=r.complex(3), axis=0, python=False)
    for kind in ["Sum", "Mean", "Max", "Min", "Prod"]:
        r.op("Segment" + kind, data=r.real(5, 2), segment_ids=[0, 0, 2, 2, 2])
    for kind in ["Sum", "Max", "Min", "Prod"]:
        r.op("UnsortedSegment" + kind, data=r.real(2, 3, 2), segment_ids=[[1, 0, -1], [1, 1, 0]], num_segments=2)
    r.op("UnsortedSegmentProd", data=zeros, segment_ids=[[0] * 4, [1] * 4], num_segments=2, orders=1)
    for kind in ["Sum", "Mean", "SqrtN"]:
        rows = {"indices": [3, 0, 3, 1], "segment_ids": [0, 0, 0, 2]}
        r.op("SparseSegment" + kind, data=r.real(4, 2), **rows)  # type: ignore[arg-type]
        r.op(f"SparseSegment{kind}WithNumSegments", data=r.real(4, 2), num_segments=4, sparse_gradient=True, **rows)  # type: ignore[arg-type]


def products(r: Recorder) -> None:
    for first in (False, True):
        for second in (False, True):
            a, b = (3, 2) if first else (2, 3), (4, 3) if second else (3, 4)
            r.op("MatMul", a=r.complex(*a), b=r.complex(*b), transpose_a=first, transpose_b=second)
            r.op("SparseMatMul", a=r.single(*a), b=r.single(*b), transpose_a=first, transpose_b=second)
            r.op("BatchMatMul", x=r.real(2, *a), y=r.real(2, *b), adj_x=first, adj_y=second)
            r.op("BatchMatMulV2", x=r.complex(2, 1, *a), y=r.complex(3, *b), adj_x=first, adj_y=second)
    r.op("BatchMatMulV3", x=r.real(2, 2, 3), y=r.real(3, 1), Tout=tf.float64)
    for equation, *shapes in [
        ("ij,jk->ik", (2, 3), (3, 2)),
        ("bij,bkj->kbi", (2, 1, 3), (2, 2, 3)),
        ("ii->", (3, 3)),
        ("iij->ji", (2, 2, 3)),
        ("i->ii", (3,)),
        ("ijk,jl->i", (2, 3, 2), (3, 2)),
        (",i->i", (), (3,)),
        ("...ij,...jk->...ik", (2, 1, 2, 3), (3, 3, 2)),
        ("i...j,jk->k...", (2, 2, 1, 3), (3, 2)),
        ("a...bb->...a", (2, 3, 2, 2)),
        ("...,...->...", (2, 1), (3,)),
    ]:
        r.op("Einsum", inputs=[r.complex(*shape) for shape in shapes], equation=equation)  # type: ignore[misc]
