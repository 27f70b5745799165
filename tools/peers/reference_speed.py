"""Times the reference beside a peer on the same work, and prints a table of their ratios.

usage: reference_speed.py FOLDER_OF_THE_PROGRAMS LIST [PATTERN...]

The lists families, operators, untuned and layers are in tools/benchmarks, and run beside
onnx.reference. The list products is large products beside NumPy's in fp64. Patterns pick lines.
docs/performance/reference.md gives the environment for both sides.
"""

import functools
import json
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

LISTS = Path(__file__).parent.parent / "benchmarks"
SECONDS = 0.05
PATIENCE = 0.8  # Seconds. The peer loops in Python over some operators, for minutes.

# An id, and the rows, terms and columns of the matrix product that has as many operations.
PRODUCTS = {
    "MatMul-13/A=f32:1024x1024/B=f32:1024x1024": (1024, 1024, 1024),
    "MatMul-13/A=f64:1024x1024/B=f64:1024x1024": (1024, 1024, 1024),
    "MatMul-13/A=f16:128x768/B=f16:768x3072": (128, 768, 3072),
    "Gemm-13/A=f32:512x1000/B=f32:2000x1000/C=f32:2000/transB=1": (512, 1000, 2000),
    "Conv-22/X=f32:4x64x56x56/W=f32:64x64x3x3/pads=1_1_1_1": (64, 576, 4 * 56 * 56),
    "Conv-22/X=f32:8x256x14x14/W=f32:256x256x3x3/pads=1_1_1_1": (256, 2304, 8 * 14 * 14),
    "Conv-22/X=f32:4x128x56x56/W=f32:128x128x3x3/pads=1_1_1_1/strides=2_2": (128, 1152, 4 * 784),
    "Conv-22/X=f32:4x256x56x56/W=f32:64x256x1x1": (64, 256, 4 * 56 * 56),
}


def microseconds(work: Callable[[], object]) -> float:
    """Processor time of one call, after a first one unless that is long."""
    start = time.process_time()
    work()
    if (spent := time.process_time() - start) > 5 * SECONDS:
        return 1e6 * spent
    start = time.process_time()
    count = 0
    while (spent := time.process_time() - start) < SECONDS:
        work()
        count += 1
    return 1e6 * spent / count


def our_microseconds(programs: Path, case_id: str) -> float:
    options = ["--benchmark_format=json", f"--benchmark_min_time={SECONDS}s"]
    command = [str(programs / "family_benchmarks"), *options, case_id]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    return float(json.loads(output)["benchmarks"][0]["cpu_time"])


def give_up(*_: object) -> None:
    raise TimeoutError


def peer_microseconds(programs: Path, case_id: str) -> float:
    """Without reading the model or preparing it."""
    with tempfile.TemporaryDirectory() as scratch:
        export = [str(programs / "conformance"), "export", "--filter", case_id, "--to", scratch]
        subprocess.run(export, check=True, capture_output=True)
        (folder,) = Path(scratch).iterdir()
        model = onnx.load(folder / "model.onnx")
        feeds = {
            value.name: onnx.numpy_helper.to_array(
                onnx.load_tensor(folder / "test_data_set_0" / f"input_{i}.pb")
            )
            for i, value in enumerate(model.graph.input)
        }
    run = functools.partial(ReferenceEvaluator(model).run, None, feeds)
    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
    try:
        return microseconds(run)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def compare_list(programs: Path, name: str, pattern: str) -> None:
    """Each line holds a name, the group whose mean it counts in, and an id.

    A case that the peer cannot finish counts in no mean.
    """
    groups: dict[str, list[float]] = {}
    print("| Of | Group | Case | µs | Peer, µs | Ratio |\n|---|---|---|--:|--:|--:|")
    for line in (LISTS / f"{name}.txt").read_text().splitlines():
        if not line or line.startswith("#") or not re.search(pattern, line):
            continue
        origin, group, case_id = line.split()
        if name == "layers":
            if not case_id.startswith("Conv"):
                continue
            # On a batch of 32 the peer needs gigabytes.
            case_id = re.sub(r"/X=f32:\d+x", "/X=f32:1x", case_id)
        ours = our_microseconds(programs, case_id)
        try:
            peer = peer_microseconds(programs, case_id)
        except (TimeoutError, RuntimeError, TypeError, ValueError, IndexError) as error:
            print_row(origin, group, case_id, f"{ours:,.2f}", type(error).__name__, "")
            continue
        groups.setdefault(group, []).append(peer / ours)
        print_row(origin, group, case_id, f"{ours:,.2f}", f"{peer:,.1f}", f"{peer / ours:.3g}")
    groups["all"] = [ratio for ratios in groups.values() for ratio in ratios]
    for group, ratios in groups.items():
        print_row("Geometric mean", group, "", "", "", f"{statistics.geometric_mean(ratios):.3g}")


def compare_products(programs: Path) -> None:
    """The reference does each product twice: on the values, and on their magnitudes."""
    random = np.random.default_rng(0)

    def peer_rate(rows: int, terms: int, columns: int) -> float:
        a, b = random.random((rows, terms)), random.random((terms, columns))
        product = functools.partial(np.matmul, a, b, out=np.empty((rows, columns)))
        return 2e-3 * rows * terms * columns / microseconds(product)

    best = peer_rate(2048, 2048, 2048)
    print(f"NumPy at 2048 cubed: {best:.0f} GFLOP/s\n")
    print("| Case | GFLOP/s | Of that rate | Of NumPy at its size |\n|---|--:|--:|--:|")
    for case_id, (rows, terms, columns) in PRODUCTS.items():
        ours = 4e-3 * rows * terms * columns / our_microseconds(programs, case_id + "/fill=random")
        alike = peer_rate(rows, terms, columns)
        print_row(case_id, f"{ours:.0f}", f"{ours / best:.0%}", f"{ours / alike:.0%}")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    signal.signal(signal.SIGPROF, give_up)
    programs, name = Path(sys.argv[1]), sys.argv[2]
    if name == "products":
        compare_products(programs)
    else:
        compare_list(programs, name, "|".join(sys.argv[3:]))


if __name__ == "__main__":
    main()
