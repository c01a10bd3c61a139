"""Writes the small SavedModels and checkpoints that the tests and the README use.

Usage, from the repository's root: python scripts/make_models.py
"""

import pathlib
import shutil
from typing import Any

import keras
import numpy as np
import tensorflow as tf

tf1 = tf.compat.v1
TESTDATA = pathlib.Path("savedmodel/testdata")
WORDS = TESTDATA / "words.txt"
EXAMPLE = pathlib.Path("examples/model")


def word_table() -> Any:
    index = tf.lookup.TextFileIndex
    source = tf.lookup.TextFileInitializer(str(WORDS), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER)
    return tf.lookup.StaticHashTable(source, -1)


def module(path: pathlib.Path) -> None:
    """A tf.Module with state, tables, an asset, loops, and functions that no signature calls."""
    root = tf.Module()
    root.inner = tf.Module()
    # All three variables are named "Variable".
    root.inner.scale = tf.Variable([2.0, 3.0])
    root.count = tf.Variable(0)
    root.spare = tf.Variable(7.0)
    root.words = word_table()
    root.seen = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    root.seen.insert(["saved"], tf.constant([5], tf.int64))
    offset = tf.constant([[10.0, 20.0]])
    pairs = tf.TensorSpec([None, 2], tf.float32, "x")
    strings = tf.TensorSpec([None], tf.string, "word")

    def scaled(x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"y": x * root.inner.scale + offset, "sum": tf.reduce_sum(x, 1)}

    def power(n: tf.Tensor) -> tf.Tensor:
        y = tf.ones([2])
        for i in tf.range(n):
            y *= root.inner.scale if i > 0 else tf.gather(root.inner.scale, [0, 1])
        return y

    def see(word: tf.Tensor) -> tf.Tensor:
        root.seen.insert(word, root.seen.lookup(word) + 1)
        return root.seen.lookup(word)

    def double(x: tf.Tensor, training: bool = False) -> tf.Tensor:
        return x * 3 if training else x + x

    def unsupported(x: tf.Tensor) -> tf.Tensor:
        sent = tf.raw_ops.NcclBroadcast(input=x, shape=[1, 2])
        return tf.raw_ops.CrossReplicaSum(input=sent, group_assignment=[[0]])

    def trace(function: Any, *specs: tf.TensorSpec) -> Any:
        return tf.function(function, input_signature=specs)

    root.inner.apply = trace(scaled, pairs)
    root.add = trace(lambda by: root.count.assign_add(by), tf.TensorSpec([], tf.int32, "by"))
    root.use_spare = trace(lambda a, b: root.spare * a - b, *[tf.TensorSpec([])] * 2)
    root.look_up = trace(root.words.lookup, strings)
    root.double = tf.function(double)
    root.double.get_concrete_function(tf.TensorSpec([], tf.float32), training=True)
    root.double.get_concrete_function(tf.TensorSpec([], tf.float32))
    root.double.get_concrete_function(tf.TensorSpec([None], tf.int32))
    signatures = {
        "serving_default": root.inner.apply,
        "add": root.add,
        "words": trace(lambda word: root.words.lookup(word), strings),
        "see": trace(see, strings),
        "power": trace(power, tf.TensorSpec([], tf.int32, "n")),
        "unsupported": trace(unsupported, pairs),
    }
    tf.saved_model.save(root, str(path), signatures)


def estimator(path: pathlib.Path, checkpoint: pathlib.Path) -> None:
    """TensorFlow 1: reference variables, Switch and Merge, tf.Example, and three meta graphs."""
    tf1.disable_control_flow_v2()
    with tf.Graph().as_default(), tf1.Session() as session:
        examples = tf1.placeholder(tf.string, [None], "examples")
        parsed = tf1.parse_example(examples, {"x": tf.io.FixedLenFeature([1], tf.float32)})
        x = tf.identity(parsed["x"], "x")
        w = tf1.Variable([[0.5]], name="w", use_resource=False)
        b = tf1.Variable([2.0], name="b", use_resource=True)
        y = tf.add(tf.matmul(x, w), b, "y")
        _, looped = tf1.while_loop(lambda i, _: i < 3, lambda i, v: (i + 1, v * w + tf.gather(b, i * 0)), (0, x))
        word = tf1.placeholder(tf.string, [None], "word")
        ids = word_table().lookup(word)
        sparse = tf1.sparse_placeholder(tf.float32, name="sparse")
        classes = tf.tile([["low", "high"]], [tf.shape(x)[0], 1])
        session.run(tf1.global_variables_initializer())
        make = tf1.saved_model
        info = make.build_tensor_info
        signatures = {
            "serving_default": make.predict_signature_def({"x": x}, {"y": y}),
            "regress": make.regression_signature_def(examples, y),
            "classify": make.classification_signature_def(examples, classes, tf.concat([-y, y], 1)),
            "loop": make.predict_signature_def({"x": x}, {"y": looped}),
            "words": make.predict_signature_def({"word": word}, {"id": ids}),
            "echo": make.predict_signature_def({"data_bytes": word}, {"data_bytes": word}),
            "sparse": make.build_signature_def({"s": info(sparse)}, {"dense": info(tf.sparse.to_dense(sparse))}),
        }
        saver = tf1.train.Saver(save_relative_paths=True)
        checkpoint.mkdir()
        saver.save(session, str(checkpoint / "model"))
        shared = {
            "signature_def_map": signatures,
            "assets_collection": tf1.get_collection(tf1.GraphKeys.ASSET_FILEPATHS),
            "saver": saver,
        }
        builder = make.Builder(str(path))
        builder.add_meta_graph_and_variables(session, ["serve"], main_op=tf1.tables_initializer(), **shared)
        main = tf1.get_collection_ref("saved_model_main_op")
        tf1.add_to_collection("legacy_init_op", main.pop())
        builder.add_meta_graph(["serve", "legacy"], **shared)
        builder.add_meta_graph([], saver=saver)
        builder.save()


def older_checkpoint(prefix: pathlib.Path) -> None:
    """A meta graph beside a sharded checkpoint in the format from before tensor bundles."""
    with tf.Graph().as_default(), tf1.Session() as session:
        w = tf1.Variable(0.5, name="w", use_resource=False)
        b = tf1.Variable(2.0, name="b", use_resource=False)
        tf.add(tf1.placeholder(tf.float32, [None, 1], "x") * w, b, "y")
        session.run(tf1.global_variables_initializer())
        saver = tf1.train.Saver(write_version=tf1.train.SaverDef.V1, sharded=True)
        saver.save(session, str(prefix), write_state=False)


def unsaved(path: pathlib.Path) -> None:
    """What tf.saved_model.save makes of a Keras 3 model."""
    model = keras.Sequential([keras.Input([2], name="x"), keras.layers.Dense(1)])
    tf.saved_model.save(model, str(path))


def quadrants(path: pathlib.Path) -> None:
    """The README's model: a trained network that says which quadrant a point lies in."""
    keras.utils.set_random_seed(1)
    points = np.random.uniform(-1, 1, [4096, 2]).astype(np.float32)
    left, below = points[:, 0] < 0, points[:, 1] < 0
    labels = np.where(below, 3 - left, 0 + left)
    layers = [keras.layers.Dense(16, "relu"), keras.layers.Dense(4, "softmax")]
    model = keras.Sequential([keras.Input([2]), *layers])
    model.compile(keras.optimizers.Adam(0.03), "sparse_categorical_crossentropy")
    model.fit(points, labels, batch_size=256, epochs=10, verbose=0)

    def classify(point: tf.Tensor) -> dict[str, tf.Tensor]:
        scores = model(point)
        return {"quadrant": tf.argmax(scores, 1) + 1, "scores": scores}

    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", classify, [tf.TensorSpec([None, 2], tf.float32, "point")])
    archive.write_out(str(path))


def main() -> None:
    for folder in (TESTDATA, EXAMPLE):
        shutil.rmtree(folder, ignore_errors=True)
    TESTDATA.mkdir()
    WORDS.write_text("zero\none\ntwo\n")
    module(TESTDATA / "module")
    unsaved(TESTDATA / "unsaved")
    quadrants(EXAMPLE)
    estimator(TESTDATA / "estimator", TESTDATA / "checkpoint")
    older_checkpoint(TESTDATA / "checkpoint" / "older")
    WORDS.unlink()


if __name__ == "__main__":
    main()
