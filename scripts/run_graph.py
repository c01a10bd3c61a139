"""Runs a GraphDef in real TensorFlow, for tests of what Weft exports.

Usage: python scripts/run_graph.py GRAPH.pb FETCH...

Prints the values, in order, as a JSON list of flat lists.
"""

import json
import pathlib
import sys

import tensorflow as tf


def main() -> None:
    path, *fetches = sys.argv[1:]
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(
            tf.compat.v1.GraphDef.FromString(pathlib.Path(path).read_bytes()), name=""
        )
        print(json.dumps([session.run(fetch).ravel().tolist() for fetch in fetches]))


if __name__ == "__main__":
    main()
