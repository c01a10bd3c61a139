"""Times Weft beside TensorFlow on Linux, and prints the table of docs/performance.md.

Run it with a Python that has TensorFlow 2.19, from the root of the repository. One C program calls both libraries.
TensorFlow runs with oneDNN on and off, and each of its figures is the better of the two.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import PIPE
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


class Figures(NamedTuple):
    median_ms: float
    p99_ms: float
    first_ms: float
    peak_mb: float


def link_timer(library: Path, out: Path) -> Path:
    flags = [f"-I{ROOT / 'c/include'}", f"-Wl,-rpath,{library.parent}", "-Wl,--allow-shlib-undefined"]
    framework = library.with_name("libtensorflow_framework.so")
    libraries = [library, framework] if framework.exists() else [library]
    subprocess.run(["cc", "-O2", "-o", out, HERE / "timer.c", *flags, *libraries], check=True)
    return out


def measure(timer: Path, model: Path, seconds: float, onednn: str) -> tuple[Figures, list[float]]:
    command = [timer, model, str(seconds), *json.loads((model / "call.json").read_text())]
    environment = {**os.environ, "TF_ENABLE_ONEDNN_OPTS": onednn, "TF_CPP_MIN_LOG_LEVEL": "3"}
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=PIPE, stderr=PIPE, text=True) as process:
        assert process.stdout and process.stderr
        result = [float(v) for v in process.stdout.readline().split()]
        first = time.perf_counter() - start
        numbers = [int(line) for line in process.stdout]
        log = process.stderr.read()
    if process.returncode:
        sys.exit(f"{timer.name} failed on {model.name}: {log}")
    times = sorted(numbers[:-1])
    return Figures(
        times[len(times) // 2] / 1e6, times[len(times) * 99 // 100] / 1e6, first * 1e3, numbers[-1] / 1024
    ), result


def contest(weft: Path, tensorflow: Path, model: Path, args: argparse.Namespace) -> tuple[Figures, Figures]:
    """Alternates between the libraries, so that a busy moment hits both."""
    samples: list[list[Figures]] = [[], [], []]
    for _ in range(args.rounds):
        runs = [
            measure(timer, model, args.seconds, flag)
            for timer, flag in ((weft, "0"), (tensorflow, "0"), (tensorflow, "1"))
        ]
        got, want = runs[0][1], runs[1][1]
        if max(abs(g - w) for g, w in zip(got, want, strict=True)) > 1e-3 * max(map(abs, want)):
            sys.exit(f"the libraries disagree on {model.name}")
        for side, (figures, _) in zip(samples, runs):
            side.append(figures)
    ours, plain, onednn = ([statistics.median(column) for column in zip(*side)] for side in samples)
    return Figures(*ours), Figures(*map(min, plain, onednn))


def chart(ratios: dict[str, float]) -> str:
    left, row, scale = 130, 24, 420 / max(ratios.values())
    height = row * len(ratios) + 36
    parts = [f'<rect width="620" height="{height}" fill="white"/>']
    for i, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y = 8 + row * i
        parts += [
            f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{name}</text>',
            f'<rect x="{left}" y="{y}" width="{ratio * scale:.0f}" height="{row - 6}" fill="#2a7ab0"/>',
            f'<text x="{left + ratio * scale + 6:.0f}" y="{y + 14}">{ratio:.1f}×</text>',
        ]
    x = left + scale
    parts += [
        f'<path d="M{x:.0f} 4V{height - 24}" stroke="#e8710a" stroke-width="2"/>',
        f'<text x="{x:.0f}" y="{height - 8}" text-anchor="middle" fill="#b35400">TensorFlow 2.19</text>',
    ]
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="620" height="{height}" font-family="sans-serif" font-size="13">'
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libtensorflow", type=Path, help="TensorFlow's C library")
    parser.add_argument("networks", nargs="*", help="default: all in networks.py")
    parser.add_argument(
        "--models", type=Path, default=Path.home() / ".cache/weft-speed", help="where networks are kept"
    )
    parser.add_argument("--seconds", type=float, default=1.0, help="length of one measurement")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="also draw the ratios of median times in this SVG file")
    args = parser.parse_intermixed_args()
    subprocess.run([sys.executable, HERE / "networks.py", args.models, *args.networks], check=True, stdout=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder)
        build = ["go", "build", "-tags=grpcnotrace", "-buildmode=c-shared"]
        subprocess.run([*build, "-o", built / "libweft.so", "./c"], check=True, cwd=ROOT)
        weft = link_timer(built / "libweft.so", built / "weft")
        tensorflow = link_timer(args.libtensorflow.absolute(), built / "tensorflow")
        print(
            "| network | speed-up | median, ms | p99, ms | first result, ms | peak memory, MB |\n" + "| --- " * 6 + "|"
        )
        ratios = {}
        for name in args.networks or sorted(model.name for model in args.models.iterdir()):
            ours, theirs = contest(weft, tensorflow, args.models / name, args)
            ratios[name] = theirs.median_ms / ours.median_ms
            cells = " | ".join(f"{float(f'{a:.3g}'):g} / {float(f'{b:.3g}'):g}" for a, b in zip(ours, theirs))
            print(f"| {name} | {ratios[name]:.2f}× | {cells} |", flush=True)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios.values()):.2f}×")
    if args.chart:
        args.chart.write_text(chart(ratios))


if __name__ == "__main__":
    main()
