"""Runs TensorFlow tasks until standard input closes.

Usage: tasks.py CLUSTER_JSON JOB:INDEX...
"""

import json
import os
import sys

import tensorflow as tf


def main() -> None:
    cluster = tf.train.ClusterSpec(json.loads(sys.argv[1]))
    tasks = [task.split(":") for task in sys.argv[2:]]
    servers = [tf.distribute.Server(cluster, job_name=job, task_index=int(index)) for job, index in tasks]
    print(len(servers), "ready", flush=True)
    sys.stdin.read()
    os._exit(0)  # TensorFlow's servers cannot be stopped.


if __name__ == "__main__":
    main()
