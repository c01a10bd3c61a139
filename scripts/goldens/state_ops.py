"""Goldens for variables, scatters and optimisers."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder
from tensorflow.python.framework import op_def_registry

raw = tf.raw_ops
ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
SCALARS = {"lr_power": -0.5, "epsilon": 0.25, "l1": 0.3, "global_step": 3}


class Variable:
    """A ref or resource variable, with its initializer and a read."""

    def __init__(self, name: str, value: np.ndarray, resource: bool) -> None:
        self.dtype = tf.as_dtype(value.dtype)
        if resource:
            self.handle = raw.VarHandleOp(dtype=self.dtype, shape=value.shape, shared_name=name)
            self.init = raw.AssignVariableOp(resource=self.handle, value=value)
            self.read = raw.ReadVariableOp(resource=self.handle, dtype=self.dtype)
        else:
            self.handle = raw.VariableV2(dtype=self.dtype, shape=value.shape)
            self.init = raw.Assign(ref=self.handle, value=value)
            self.read = tf.identity(self.handle)


def optimizer(r: Recorder, op: str, dtype: Any, rows: tuple[int, ...] = (2, 0, 2), **changes: Any) -> list[Any]:
    arguments: dict[str, Any] = {}
    variables = []
    for arg in op_def_registry.get(op).input_arg:
        if arg.is_ref or arg.type == tf.resource.as_datatype_enum:
            value = r.rng.uniform(1, 2, (3, 2)) * {"var": -1, "mg": 0.1, "linear": 0.3}.get(arg.name, 1)
            variables.append(Variable(arg.name, value.astype(dtype), not arg.is_ref))
            arguments[arg.name] = variables[-1].handle
        elif arg.name in ("grad", "delta"):
            arguments[arg.name] = r.feed(changes.pop("grad", r.floats(3, 2, dtype=dtype)), known=False)
        elif arg.name == "indices":
            arguments[arg.name] = r.feed(np.array(rows))
        else:
            scalar = changes.pop(arg.name, SCALARS.get(arg.name, r.rng.uniform(0.5, 0.9)))
            arguments[arg.name] = tf.constant(scalar, tf.int64 if arg.name == "global_step" else dtype)
    update = getattr(raw, op)(**arguments, **changes)
    return [[v.init for v in variables], update, [v.read for v in variables]]


def optimizers(r: Recorder) -> None:
    def add(op: str, dtype: Any = np.float32, **changes: Any) -> None:
        r.graph(op, partial(optimizer, r, op, dtype, **changes), 2e-2 if dtype == np.float16 else None)

    for op in dir(raw):
        if op.removeprefix("Resource").removeprefix("Sparse").startswith("Apply"):
            add(op)
            attrs = {attr.name: attr.default_value.b for attr in op_def_registry.get(op).attr}
            for flag in ("use_nesterov", "update_slots", "multiply_linear_by_lr"):
                if flag in attrs and op.startswith("Resource"):
                    add(op, **{flag: not attrs[flag]})
    for dtype in (np.float16, np.float64, np.complex64):
        for op in ("ApplyAdam", "ApplyGradientDescent", "ResourceSparseApplyMomentum", "ResourceApplyKerasMomentum"):
            add(op, dtype)
    add("ApplyFtrl", lr_power=-0.3)
    for op in ("ApplyFtrl", "SparseApplyFtrl", "ApplyProximalAdagrad", "SparseApplyProximalAdagrad"):
        add(op, lr=-1.0)
        add(op, l2=-0.1)
    add("ApplyAdagradDA", l1=0.0)
    add("ApplyAdam", grad=r.floats(2, 2))
    add("SparseApplyAdagrad", grad=r.floats(3, 3))
    add("SparseApplyAdagrad", rows=(3, 0, 1))


def change(r: Recorder, op: str, dtype: Any, /, **arguments: Any) -> list[Any]:
    first = op_def_registry.get(op).input_arg[0]
    v = Variable("v", r.ints(1, 9, 3, 2, dtype=dtype), not first.is_ref)
    fed = {k: r.feed(x, known=False) if isinstance(x, np.ndarray) else x for k, x in arguments.items()}
    return [v.init, getattr(raw, op)(**{first.name: v.handle}, **fed), v.read]


def changes(r: Recorder) -> None:
    def add(op: str, dtype: Any = np.float32, /, **arguments: Any) -> None:
        r.graph(op, partial(change, r, op, dtype, **arguments))

    for op in ("Assign", "AssignAdd", "AssignSub", "AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp"):
        add(op, value=r.floats(3, 2))
        add(op, value=r.floats(2))
    for dtype in (np.float16, np.int8, np.int64, np.complex128):
        add("AssignSub", dtype, value=r.ints(0, 5, 3, 2, dtype=dtype))
    add("Assign", value=r.floats(2), validate_shape=False)
    add("AssignVariableOp", value=r.floats(2), validate_shape=True)
    for form in ("", "Resource"):
        for how in ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max"):
            add(f"{form}Scatter{how}", indices=np.array([2, 0]), updates=r.floats(2, 2))
            if how not in ("Mul", "Div"):
                add(f"{form}ScatterNd{how}", indices=np.array([[2, 1], [0, 0]]), updates=r.floats(2))
        add(f"{form}ScatterAdd", indices=np.array([1, 1]), updates=r.floats())
        add(f"{form}ScatterAdd", indices=np.array([3]), updates=r.floats(1, 2))
        add(f"{form}StridedSliceAssign", begin=[2, 1], end=[0, 2], strides=[-1, 1], value=r.floats(2, 1))
    add("ResourceGather", indices=np.array([[2], [0]]), dtype=tf.float32)
    add("ResourceGather", indices=np.array([[1], [0], [1]]), dtype=tf.float32, batch_dims=1)
    add("ResourceGather", indices=np.array([3]), dtype=tf.float32)
    add("ResourceGatherNd", indices=np.array([[2, 1]]), dtype=tf.float32)
    add("VariableShape", out_type=tf.int64)
    add("DisableCopyOnRead")


def record(r: Recorder) -> None:
    def resource_life() -> list[Any]:
        v = Variable("v", r.floats(2), True)
        known = raw.VarIsInitializedOp(resource=v.handle)
        destroy = raw.DestroyResourceOp(resource=v.handle, ignore_lookup_error=False)
        add = raw.AssignAddVariableOp(resource=v.handle, value=[1.0, 2.0])
        with tf.control_dependencies([v.read]):
            after_read = raw.AssignAddVariableOp(resource=v.handle, value=v.read)
        shape = raw.VariableShape(input=v.handle)
        return [known, v.read, add, shape, v.init, known, [v.read, after_read], v.read, destroy, known, destroy]

    def ref_life(op: Any) -> list[Any]:
        v = op(dtype=tf.float32, shape=[2], shared_name="v")
        known, add = raw.IsVariableInitialized(ref=v), raw.AssignAdd(ref=v, value=[1.0, 2.0])
        misfit = raw.Assign(ref=v, value=r.feed(r.floats(3), known=False))
        twin = tf.identity(op(dtype=tf.float32, shape=[2], shared_name="v"))
        return [known, twin, add, misfit, raw.Assign(ref=v, value=[3.0, 4.0]), known, add, twin]

    def anonymous() -> list[Any]:
        v = Variable(ANONYMOUS, r.floats(2), True)
        with tf.control_dependencies([v.init]):
            read = raw.ReadVariableOp(resource=v.handle, dtype=tf.float32)
        return [read, raw.VarIsInitializedOp(resource=v.handle)]

    def temporary(name: str) -> list[Any]:
        v = raw.Assign(ref=raw.TemporaryVariable(shape=[2], dtype=tf.float32, var_name="t"), value=r.feed(r.floats(2)))
        return [raw.DestroyTemporaryVariable(ref=raw.AssignAdd(ref=v, value=[1.0, 2.0]), var_name=name)] * 2

    def count(resource: bool) -> list[Any]:
        v = Variable("v", np.array(1, np.int64), resource)
        step = (
            raw.ResourceCountUpTo(resource=v.handle, limit=3, T=tf.int64)
            if resource
            else raw.CountUpTo(ref=v.handle, limit=3)
        )
        return [v.init, step, step, step, v.read]

    def mutex() -> list[Any]:
        return [raw.ConsumeMutexLock(mutex_lock=raw.MutexLock(mutex=raw.MutexV2(shared_name="m")))] * 2

    r.graph("ResourceVariable", resource_life)
    r.graph("Variable", partial(ref_life, raw.Variable))
    r.graph("VariableV2", partial(ref_life, raw.VariableV2))
    r.graph("AnonymousVariable", anonymous)
    r.graph("TemporaryVariable", partial(temporary, "t"))
    r.graph("TemporaryVariable", partial(temporary, "other"))
    r.graph("CountUpTo", partial(count, False))
    r.graph("ResourceCountUpTo", partial(count, True))
    r.graph("Mutex", mutex)
    r.op("GetSessionTensor", handle="none;0;/device:CPU:0", dtype=tf.float32)
    r.op("DeleteSessionTensor", handle="none;0;/device:CPU:0")
    changes(r)
    optimizers(r)
