"""Saves the networks that compare.py times, with random weights. Needs TensorFlow 2.19.

usage: networks.py FOLDER [NAME...]

Each becomes FOLDER/NAME, a SavedModel, with the arguments of the timer in FOLDER/NAME/call.json.
"""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from keras import layers
from tensorflow.core.protobuf import saved_model_pb2


@dataclass
class Network:
    call: Callable[..., tf.Tensor]
    inputs: Sequence[tf.TensorSpec]
    variables: Sequence[Any] = ()


def of_keras(model: keras.Model, *inputs: tf.TensorSpec) -> Network:
    return Network(lambda *x: model(x[0] if len(x) == 1 else x), inputs, [w.value for w in model.weights])


def image_model(architecture: Callable[..., keras.Model]) -> Network:
    model = architecture(weights=None, classifier_activation=None)
    for norm in (layer for layer in model.layers if isinstance(layer, layers.BatchNormalization)):
        norm.momentum = 0.0  # One batch then sets the statistics, which keeps activations from vanishing.
    model(tf.random.uniform((2, 224, 224, 3)), training=True)
    return of_keras(model, tf.TensorSpec((1, 224, 224, 3)))


def transformer() -> Network:
    ids = keras.Input((128,), dtype="int32")
    state = layers.Embedding(8000, 384)(ids)
    for _ in range(6):
        normal = layers.LayerNormalization()(state)
        state += layers.MultiHeadAttention(6, 64)(normal, normal)
        state += layers.Dense(384)(layers.Dense(1536, "gelu")(layers.LayerNormalization()(state)))
    return of_keras(keras.Model(ids, state), tf.TensorSpec((1, 128), tf.int32))


def recurrent(cell: Callable[..., layers.Layer], batch: int) -> Network:
    stack = [keras.Input((100, 64)), cell(256, return_sequences=True), cell(256)]
    return of_keras(keras.Sequential(stack), tf.TensorSpec((batch, 100, 64)))


def recommender() -> Network:
    ids = keras.Input((24,), dtype="string")
    fields = [layers.Embedding(10000, 16)(layers.Hashing(10000)(ids[:, i])) for i in range(24)]
    score = layers.Dense(1)(layers.Dense(128, "relu")(layers.Dense(256, "relu")(layers.Concatenate()(fields))))
    return of_keras(keras.Model(ids, score), tf.TensorSpec((64, 24), tf.string))


def perceptron() -> Network:
    stack = [keras.Input((16,)), layers.Dense(64, "relu"), layers.Dense(64, "relu"), layers.Dense(2)]
    return of_keras(keras.Sequential(stack), tf.TensorSpec((1, 16)))


def training_step() -> Network:
    blocks = [
        layer for c in (32, 64, 128) for layer in (layers.Conv2D(c, 3, 1, "same"), layers.ReLU(), layers.MaxPool2D())
    ]
    model = keras.Sequential([keras.Input((32, 32, 3)), *blocks, layers.Flatten(), layers.Dense(100)])
    weights = [w.value for w in model.weights]

    def step(images: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(images)))
        for weight, gradient in zip(weights, tape.gradient(loss, weights)):
            tf.raw_ops.ResourceApplyGradientDescent(var=weight.handle, alpha=1e-4, delta=gradient)
        return loss

    return Network(step, [tf.TensorSpec((32, 32, 32, 3)), tf.TensorSpec((32,), tf.int32)], weights)


NETWORKS: dict[str, Callable[[], Network]] = {
    "product": lambda: Network(tf.matmul, [tf.TensorSpec((1024, 1024))] * 2),
    "resnet50": lambda: image_model(keras.applications.ResNet50),
    "mobilenet_v2": lambda: image_model(keras.applications.MobileNetV2),
    "efficientnet_b0": lambda: image_model(keras.applications.EfficientNetB0),
    "transformer": transformer,
    "lstm": lambda: recurrent(layers.LSTM, 1),
    "gru": lambda: recurrent(layers.GRU, 8),
    "recommender": recommender,
    "training_step": training_step,
    "perceptron": perceptron,
}


def save(network: Network, folder: Path) -> None:
    holder = tf.Module()
    holder.state = list(network.variables)
    specs = [tf.TensorSpec((None, *s.shape[1:]), s.dtype, f"in{i}") for i, s in enumerate(network.inputs)]
    function = tf.function(lambda *inputs: {"out": network.call(*inputs)}, input_signature=specs)
    tf.saved_model.save(holder, str(folder), signatures=function)
    saved = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    signature = saved.meta_graphs[0].signature_def["serving_default"]
    call = [signature.outputs["out"].name.removesuffix(":0")]
    for i, spec in enumerate(network.inputs):
        call += [signature.inputs[f"in{i}"].name.removesuffix(":0"), ",".join(map(str, spec.shape))]
    (folder / "call.json").write_text(json.dumps(call))


def main(folder: Path, names: Sequence[str]) -> None:
    for name in names or NETWORKS:
        if not (folder / name / "call.json").exists():
            keras.utils.set_random_seed(1)
            save(NETWORKS[name](), folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
