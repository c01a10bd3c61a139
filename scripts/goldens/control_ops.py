"""Goldens for the ops that the engine runs itself: control flow of both kinds, and calls."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder

v1 = tf.compat.v1


def record(r: Recorder) -> None:
    def cond(take: bool) -> Callable[[], list[Any]]:
        def build() -> list[Any]:
            x = r.feed(r.floats(3))
            return [tf.cond(r.feed(np.array(take)), lambda: x * 2, lambda: tf.constant([7.0]))]

        return build

    def nested_loops() -> list[Any]:
        def outer(i: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            def inner(j: tf.Tensor, t: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
                return j + 1, tf.cond(tf.equal(j % 2, 0), lambda: t + x, lambda: t * 0.5)

            return i + 1, tf.while_loop(lambda j, _: j < i, inner, (0, total))[1]

        x, n = r.feed(r.floats(2)), r.feed(np.array(5, np.int32))
        y = tf.while_loop(lambda i, _: i < n, outer, (0, x))[1]
        return [y, tf.gradients(y, x)]

    def untaken_loop() -> list[Any]:
        n = r.feed(np.array(4, np.int32))
        return [tf.cond(n < 0, lambda: tf.while_loop(lambda i: i < n, lambda i: (i + 1,), (0,))[0], lambda: n)]

    def variable_in_loop() -> list[Any]:
        v = tf.Variable(1.0)

        def body(i: tf.Tensor) -> tuple[tf.Tensor]:
            with tf.control_dependencies([v.assign(v * 2)]):
                return (i + 1,)

        return [
            v.read_value(),
            v.initializer,
            tf.while_loop(lambda i: i < 5, body, (0,), parallel_iterations=1),
            v.read_value(),
        ]

    def case() -> list[Any]:
        branches = [lambda: tf.constant(10), lambda: tf.constant(20), lambda: tf.constant(30)]
        return [[tf.switch_case(r.feed(np.array(i, np.int32)), branches) for i in (1, -1, 9)]]

    for functional in (False, True):
        (v1.enable_control_flow_v2 if functional else v1.disable_control_flow_v2)()
        for build in (cond(True), cond(False), nested_loops, untaken_loop, variable_in_loop, case):
            r.graph("functional" if functional else "dataflow", build)

    def dead_fetch() -> list[Any]:
        untaken, taken = tf.raw_ops.Switch(data=r.feed(r.floats(2)), pred=r.feed(np.array(True)))
        with tf.control_dependencies([tf.identity(untaken)]):
            trigger = tf.raw_ops.ControlTrigger()
        with tf.control_dependencies([trigger]):
            after = tf.constant(3)
        return [taken, tf.identity(untaken), tf.raw_ops.Merge(inputs=[untaken, taken]), after]

    def call_with_effects() -> list[Any]:
        v = tf.Variable(0)

        @tf.function
        def bump(x: tf.Tensor) -> tf.Tensor:
            v.assign_add(1)
            return x + 1

        return [v.initializer, bump(bump(r.feed(np.array(1, np.int32)))), v.read_value()]

    def for_loop() -> list[Any]:
        add = tf.function(lambda i, total: total + i).get_concrete_function(*[tf.TensorSpec([], tf.int32)] * 2)
        return [tf.raw_ops.For(start=9, limit=0, delta=delta, input=[0], body=add) for delta in (-2, 1)]

    def ref_read_when_consumed() -> list[Any]:
        v = tf.raw_ops.VariableV2(shape=[], dtype=tf.float32)
        read = tf.identity(v)
        with tf.control_dependencies([read]):
            bump = tf.raw_ops.AssignAdd(ref=v, value=1.0)
        with tf.control_dependencies([bump]):
            after = read * r.feed(np.array(2, np.float32))
        return [read, tf.raw_ops.Assign(ref=v, value=1.0), after]

    def calls() -> list[Any]:
        x = r.feed(r.floats(2, 2))
        negate, square = (tf.function(f).get_concrete_function(tf.TensorSpec(None)) for f in (tf.negative, tf.square))
        out = {"Tout": [tf.float32]}
        limits = {"num_batch_threads": 1, "max_batch_size": 2, "batch_timeout_micros": 1}
        return [
            tf.raw_ops.If(cond=2, input=[x], then_branch=negate, else_branch=square, **out),
            tf.raw_ops.Case(branch_index=r.feed(np.array(1, np.int32)), input=[x], branches=[negate, square], **out),
            tf.identity_n(tf.raw_ops.PartitionedCall(args=[x], f=negate, **out)),
            tf.raw_ops.RemoteCall(target="/job:localhost/replica:0/task:0/cpu:0", args=[x], f=square, **out),
            tf.raw_ops.BatchFunction(in_tensors=[x], captured_tensors=[], f=negate, **limits, **out),
        ]

    def refs() -> list[Any]:
        v, w = (tf.raw_ops.VariableV2(shape=[], dtype=tf.float32) for _ in range(2))
        chosen = tf.raw_ops.RefSelect(index=1, inputs=[w, tf.raw_ops.RefIdentity(input=v)])
        entered = tf.raw_ops.RefEnter(data=chosen, frame_name="loop")
        merged = tf.raw_ops.RefMerge(inputs=[entered, entered])[0]
        done, again = tf.raw_ops.RefSwitch(data=merged, pred=tf.raw_ops.LoopCond(input=inside(merged, 3.0)))
        with tf.control_dependencies([tf.identity(again)]):
            bumped = tf.raw_ops.AssignAdd(ref=again, value=1.0)
        merged.op._update_input(1, tf.raw_ops.RefNextIteration(data=bumped))
        return [[tf.raw_ops.Assign(ref=ref, value=0.0) for ref in (v, w)], tf.raw_ops.RefExit(data=done)]

    def inside(value: tf.Tensor, limit: float) -> tf.Tensor:
        with tf.control_dependencies([value]):
            return value < tf.constant(limit)

    def transfer() -> list[Any]:
        cpu = "/job:localhost/replica:0/task:0/device:CPU:0"
        ends = {"tensor_name": "t", "send_device": cpu, "send_device_incarnation": 1, "recv_device": cpu}
        return [[tf.raw_ops.Recv(tensor_type=tf.float32, **ends), tf.raw_ops.Send(tensor=r.feed(r.floats(2)), **ends)]]

    def tensor_handle() -> list[Any]:
        return [tf.strings.length(tf.raw_ops.GetSessionHandle(value=r.feed(r.floats(2)))) > 0]

    for build in (calls, refs, transfer, tensor_handle):
        r.graph(build.__name__, build)
    r.graph("dead_fetch", dead_fetch)
    r.graph("call_with_effects", call_with_effects)
    r.graph("for", for_loop)
    r.graph("ref", ref_read_when_consumed)
    r.graph("unfed", lambda: [v1.placeholder(tf.float32) + 1, v1.placeholder_with_default(2.0, []) + 1])
