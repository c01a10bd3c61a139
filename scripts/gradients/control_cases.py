"""Calls, conditionals, loops, lists and variables, as Python builds them."""

from collections.abc import Callable
from typing import Any

from gradient_recorder import Recorder, raw, tf
from tensorflow.python.framework import function
from tensorflow.python.ops import control_flow_util, list_ops


def record(r: Recorder) -> None:
    calls(r)
    conditionals(r)
    loops(r)
    lists(r)
    control_flow_util.ENABLE_CONTROL_FLOW_V2 = False
    switches(r)
    r.case("TensorArrayV3", tensor_array, r.real(3, 2), orders=1)
    loops(r, frames=True)
    control_flow_util.ENABLE_CONTROL_FLOW_V2 = True


def calls(r: Recorder) -> None:
    inner = tf.function(lambda x, y: (tf.tanh(x * y), tf.size(x), tf.gather(x, [0, 0])))
    outer = tf.function(lambda x, y: inner(inner(x, y)[0], y))
    r.case("PartitionedCall", outer, r.real(2, 3), r.real(3))

    def legacy(x: tf.Tensor, own: bool) -> tf.Tensor:
        gradient = function.Defun(tf.float64, tf.float64, func_name="df")(lambda x, dy: dy * tf.cos(x) * 2)
        return function.Defun(tf.float64, func_name="f", grad_func=gradient if own else None)(lambda x: tf.sin(x) * x)(
            x
        )

    r.case("call by name", lambda x: legacy(x, False), r.real(3))
    r.case("own gradient", lambda x: legacy(x, True), r.real(3), orders=0)


def conditionals(r: Recorder) -> None:
    def nested(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return tf.cond(
            x[0] > 0, lambda: tf.cond(x[1] > 0, lambda: tf.exp(x * y), lambda: tf.sin(y) * y), lambda: x * x * x
        )

    def choose(x: tf.Tensor, index: int) -> tf.Tensor:
        branches = [lambda: tf.exp(tf.sin(x)), lambda: tf.ones_like(x), lambda: tf.gather(x, [1, 1]) * x]
        return tf.switch_case(tf.compat.v1.placeholder_with_default(index, []), branches)

    def checked(x: tf.Tensor) -> tf.Tensor:
        with tf.control_dependencies([tf.Assert(x[0] < 9, [x])]):
            return tf.exp(tf.sin(x))

    for signs in ([1, 1], [1, -1], [-1, 1]):
        r.case("If", nested, r.positive(2) * signs, r.real(2))
    r.case("stateful If", lambda x: tf.cond(x[0] > 0, lambda: checked(x), lambda: x), r.positive(2))
    r.case("stateful call", lambda x: tf.function(checked)(x), r.positive(2))
    for index in range(4):
        r.case("Case", lambda x: choose(x, index), r.real(2))  # noqa: B023


def switches(r: Recorder) -> None:
    def nested(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        def inner() -> tf.Tensor:
            return tf.compat.v1.cond(x[1] > 0, lambda: tf.exp(x * y), lambda: tf.ones([2], x.dtype))

        return tf.compat.v1.cond(x[0] > 0, inner, lambda: x * x * x) * y

    for signs in ([1, 1], [1, -1], [-1, 1]):
        r.case("Switch", nested, r.positive(2) * signs, r.real(2))


def loops(r: Recorder, frames: bool = False) -> None:
    def repeat(count: int, step: Callable[..., Any], *initial: Any, **options: Any) -> Any:
        return tf.while_loop(lambda i, *_: i < count, lambda i, *v: (i + 1, *step(i, *v)), (0, *initial), **options)[1:]

    def recurrent(xs: tf.Tensor, w: tf.Tensor) -> tf.Tensor:
        return tf.scan(lambda h, x: tf.tanh(tf.matmul(h, w) + x), xs, tf.zeros([1, 2], xs.dtype))

    def branching(i: tf.Tensor, v: tf.Tensor) -> Any:
        return [
            tf.cond(
                tf.equal(i % 2, 0), lambda: tf.sin(v) * v, lambda: (tf.exp if frames else tf.function(tf.exp))(v / 2)
            )
        ]

    for count in (0, 1, 3):
        r.case("While", lambda x, w: repeat(count, lambda _, v: [tf.sin(v * w)], x), r.real(2), r.real())  # noqa: B023
    r.case(
        "rotating variables",
        lambda x, y: repeat(3, lambda _, a, b, c: [b, c * b, a], x, y, y * 0 + 2)[0],
        r.real(2),
        r.real(2),
        python=False,
    )
    r.case("overwritten variable", lambda x, y: repeat(2, lambda *_: [y * y], x), r.real(2), r.real(2))
    r.case(
        "nested While",
        lambda x, w: repeat(2, lambda _, v: repeat(2, lambda _, u: [tf.sin(u * w) + v], v), x),
        r.real(2),
        r.real(2),
    )
    r.case("If in While", lambda x: repeat(3, branching, x), r.real(2))
    r.case(
        "While in If",
        lambda x: tf.cond(x[0] > 0, lambda: repeat(2, lambda _, v: [tf.sin(v)], x)[0], lambda: x),
        r.positive(2),
    )
    growing = (tf.TensorShape([]), tf.TensorShape([None]))
    r.case(
        "growing",
        lambda x: repeat(2, lambda _, v: [tf.concat([v, tf.sin(v)], 0)], x, shape_invariants=growing),
        r.real(2),
        python=not frames,
    )
    r.case("gather in While", lambda x: repeat(3, lambda i, v: [v * tf.gather(x, i)], x[0]), r.real(3, 2))
    r.case("scan", recurrent, r.real(3, 1, 2), r.real(2, 2), orders=1 if frames else 2)
    r.case(
        "map_fn", lambda x: tf.map_fn(lambda row: tf.reduce_sum(row * row), x), r.real(3, 2), orders=1 if frames else 2
    )


def tensor_array(x: tf.Tensor) -> Any:
    def call(name: str, **arguments: Any) -> Any:
        return getattr(raw, f"TensorArray{name}V3")(**arguments)

    first, flow = call("", size=4, dtype=x.dtype, clear_after_read=False)
    flow = call("Scatter", handle=first, indices=[3, 0, 1], value=x, flow_in=flow)
    flow = call("Write", handle=first, index=2, value=x[0] * x[1], flow_in=flow)
    source = {"handle": first, "flow_in": flow, "dtype": x.dtype}
    second, flow = call("", size=2, dtype=x.dtype)
    flow = call("Split", handle=second, value=x, lengths=[1, 2], flow_in=flow)
    return (
        call("Read", index=2, **source),
        call("Gather", indices=[2, 3], **source),
        call("Concat", handle=second, flow_in=flow, dtype=x.dtype)[0],
    )


def lists(r: Recorder) -> None:
    double = tf.float64

    def listed(x: tf.Tensor) -> tf.Tensor:
        return list_ops.tensor_list_from_tensor(x, [2])

    def stack(items: tf.Tensor) -> tf.Tensor:
        return list_ops.tensor_list_stack(items, double) ** 2

    def pushed(x: tf.Tensor, y: tf.Tensor) -> Any:
        rest, last = list_ops.tensor_list_pop_back(listed(x), double)
        return stack(list_ops.tensor_list_push_back(rest, last * y))

    def split(x: tf.Tensor) -> tf.Tensor:
        return list_ops.tensor_list_split(x, [-1, 2], [1, 2])

    def optional(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        packed = raw.OptionalFromValue(components=[x, y])
        parts = raw.OptionalGetValue(optional=packed, output_types=[double] * 2, output_shapes=[x.shape, y.shape])
        return parts[0] * parts[1]

    def matrices() -> Any:
        return r.real(3, 2), r.real(2)

    r.case("TensorListPushBack", pushed, *matrices())
    r.case(
        "TensorListPopBack",
        lambda x: list_ops.tensor_list_pop_back(listed(x), double)[1] ** 2,
        r.real(3, 2),
        python=False,
    )
    r.case("TensorListSetItem", lambda x, y: stack(list_ops.tensor_list_set_item(listed(x), 1, y)), *matrices())
    r.case("TensorListSetItem", lambda x, y: stack(list_ops.tensor_list_set_item(listed(x), 4, y, True)), *matrices())
    r.case("TensorListGetItem", lambda x: list_ops.tensor_list_get_item(listed(x), 1, double) ** 2, r.real(3, 2))
    r.case(
        "TensorListGather",
        lambda x: list_ops.tensor_list_gather(listed(x), [2, 0, 2], double) ** 2,
        r.real(3, 2),
        python=False,
    )
    r.case(
        "TensorListScatter",
        lambda x: stack(raw.TensorListScatter(tensor=x, indices=[3, 0], element_shape=[2])),
        r.real(2, 2),
    )
    r.case("TensorListScatterV2", lambda x: stack(list_ops.tensor_list_scatter(x, [3, 0], [2])), r.real(2, 2))
    r.case(
        "TensorListScatterInto",
        lambda x, y: stack(list_ops.tensor_list_scatter(y[None], [1], [2], listed(x))),
        *matrices(),
    )
    r.case("TensorListResize", lambda x: stack(raw.TensorListResize(input_handle=listed(x), size=2)), r.real(3, 2))
    r.case(
        "TensorListConcat",
        lambda x: raw.TensorListConcat(input_handle=split(x), element_dtype=double)[0] ** 2,
        r.real(3, 2),
    )
    r.case("TensorListConcatV2", lambda x: list_ops.tensor_list_concat(split(x), double) ** 2, r.real(3, 2))
    r.case("Optional", optional, *matrices())
