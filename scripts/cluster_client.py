"""Drives a mixed cluster from TensorFlow's Python client, and compares each result with a local session's.

Usage: cluster_client.py CLUSTER_JSON FOLDER

Task 0 of the jobs "worker" and "ps" is Weft's and task 1 is TensorFlow's. The tasks can write to FOLDER.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.protobuf import config_pb2

WEFT, PEER = "/job:ps/task:0", "/job:ps/task:1"
Model = Callable[[Any, str, str], Any]


def weights(*shape: int) -> Any:
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32) / 2


def fused_layers(x: Any, a: str, b: str) -> Any:
    """Has the patterns that TensorFlow's master fuses before it sends a partition."""
    outputs: list[Any] = []
    with tf.device(a):
        for activation in (tf.nn.relu, tf.nn.elu, tf.nn.leaky_relu, tf.tanh, tf.sigmoid, tf.nn.swish, tf.identity):
            n = len(outputs) + 2
            outputs.append(activation(tf.nn.bias_add(tf.matmul(x, weights(4, n)), weights(n))))
        gelu = tf.nn.bias_add(tf.matmul(x, weights(4, 11)), weights(11))
        outputs.append(0.5 * gelu * (1.0 + tf.erf(gelu * 0.7071067811865476)))
        outputs.append(tf.tanh(tf.exp(tf.sin(x))))
        image = tf.reshape(x, [1, 2, 2, 4])
        image = tf.nn.relu6(tf.nn.bias_add(tf.nn.conv2d(image, weights(2, 2, 4, 3), 1, "SAME"), weights(3)))
        image = tf.nn.depthwise_conv2d(image, weights(2, 2, 3, 1), [1, 1, 1, 1], "SAME")
        image = tf.nn.conv2d(tf.nn.relu(tf.nn.bias_add(image, weights(3))), weights(1, 1, 3, 3), 1, "SAME")
        statistics = [tf.Variable(abs(weights(3)) + i) for i in range(4)]
        outputs.append(tf.nn.relu(tf.nn.fused_batch_norm(image, *statistics, is_training=False)[0]))
    with tf.device(b):
        return tf.concat([tf.reshape(y, [-1]) for y in outputs], 0)


def loop_gradient(x: Any, a: str, b: str) -> Any:
    with tf.device(a):
        w = tf.Variable(weights(4, 4))

    def body(i: Any, h: Any) -> Any:
        with tf.device(b):
            product = tf.matmul(h, w)
        with tf.device(a):
            return i + 1, tf.cond(i > 1, lambda: tf.tanh(product), lambda: product + h)

    return tf.gradients(tf.while_loop(lambda i, _: i < 4, body, [0, x])[1], [w])[0]


def function(x: Any, a: str, b: str) -> Any:
    with tf.device(a):
        w = tf.Variable(weights(4, 4), use_resource=True)
    with tf.device(b):
        total = tf.Variable(0.0, use_resource=True)

    @tf.function
    def step(h: Any) -> Any:
        total.assign_add(tf.reduce_sum(tf.map_fn(lambda row: tf.linalg.matvec(w, row), h)))
        return total * 2

    return step(x)


def compare(target: str, model: Model, a: str, b: str) -> None:
    config = tf.ConfigProto(isolate_session_state=True, operation_timeout_in_ms=20000)
    results = []
    for master, devices in (("", ("", "")), (target, (a, b))):
        with tf.Graph().as_default():
            x = tf.placeholder(tf.float32, [4, 4])
            y = model(x, *devices)
            with tf.Session(master, config=config) as s:
                s.run(tf.global_variables_initializer())
                results.append(s.run(y, {x: weights(4, 4)}))
    np.testing.assert_allclose(results[1], results[0], rtol=1e-4, atol=1e-5, err_msg=f"{model.__name__} on {target}")


def session_methods(target: str, folder: str) -> None:
    with tf.Graph().as_default():
        x, y = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
        with tf.device(WEFT):
            v = tf.Variable(2.0, name="v")
            first = x * v
            saver = tf.train.Saver()
        with tf.device(PEER):
            second = first + y
        with tf.Session(target) as s:
            assert len(s.list_devices()) == 4
            s.run(v.initializer)
            assert s.run(second + 1, {x: 3, y: 1}) == 8
            handle = s.partial_run_setup([first, second], [x, y])
            assert s.partial_run(handle, first, {x: 4}) == 8
            assert s.partial_run(handle, second, {y: 1}) == 9
            call = s._make_callable_from_options(config_pb2.CallableOptions(feed=[x.name], fetch=[first.name]))
            assert call(np.array(5, np.float32)) == [10]
            del call
            np.testing.assert_raises(tf.errors.InvalidArgumentError, s.run, second)
            checkpoint = saver.save(s, folder + "/model", write_meta_graph=False)
        with tf.Session(target) as s:
            assert s.run(v) == 2
        tf.Session.reset(target)
        with tf.Session(target) as s:
            np.testing.assert_raises((tf.errors.FailedPreconditionError, tf.errors.NotFoundError), s.run, v)
            saver.restore(s, checkpoint)
            assert s.run(v) == 2


def training(target: str, cluster: dict[str, list[str]]) -> None:
    tf.Session.reset(target)
    with tf.Graph().as_default():
        with tf.device(tf.train.replica_device_setter(cluster=cluster, worker_device="/job:worker/task:0")):
            w, b = tf.Variable(tf.zeros([4, 1])), tf.Variable(0.0)
            x = tf.random.normal([32, 4], seed=1)
            loss = tf.reduce_mean(tf.square(tf.matmul(x, w) + b - tf.matmul(x, weights(4, 1)) - 1))
            step = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_or_create_global_step())
        with tf.train.MonitoredTrainingSession(target, hooks=[tf.train.StopAtStepHook(last_step=120)]) as s:
            while not s.should_stop():
                last = s.run([loss, step])[0]
    assert last < 1e-3, last


def main() -> None:
    cluster = json.loads(sys.argv[1])
    tf.disable_eager_execution()
    for address in cluster["worker"]:
        target = "grpc://" + address
        session_methods(target, sys.argv[2])
        training(target, cluster)
        compare(target, fused_layers, WEFT, PEER)
        compare(target, function, WEFT, PEER)
        for switch in (tf.disable_control_flow_v2, tf.enable_control_flow_v2):
            switch()
            compare(target, loop_gradient, WEFT, PEER)
            compare(target, loop_gradient, PEER, WEFT)


if __name__ == "__main__":
    main()
