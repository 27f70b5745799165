"""Times whole runs beside a Python loop over ONNX Runtime and onnx.reference, on the same cases.

usage: harness_speed.py PROGRAM DEVICE,... [OPTIONS THAT SELECT CASES]

The loop has a process on each core. It is spared the imports, and the making of models and data.
A case counts as done when a library refuses it, crashes on it, or has spent a second on it.
"""

import contextlib
import json
import multiprocessing
import multiprocessing.connection
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# One thread for each process, as in the harness. NumPy reads this as it loads.
CALLERS_ENVIRONMENT = dict(os.environ)
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np  # noqa: E402
import onnx  # noqa: E402
import onnxruntime  # noqa: E402
from onnx.reference import ReferenceEvaluator  # noqa: E402

MOST_SMALL_ELEMENTS = 10_000


@dataclass(frozen=True)
class Case:
    model: bytes
    data_sets: list[dict[str, Any]]


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor_seconds: float


def read_case(folder: Path) -> Case:
    model = (folder / "model.onnx").read_bytes()
    names = [value.name for value in onnx.load_from_string(model).graph.input]
    data_sets = [
        {
            name: onnx.numpy_helper.to_array(onnx.load_tensor(data / f"input_{i}.pb"))
            for i, name in enumerate(names)
        }
        for data in sorted(folder.glob("test_data_set_*"))
    ]
    return Case(model, data_sets)


def judge(case: Case, with_runtime: bool) -> None:
    if with_runtime:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(case.model, options, ["CPUExecutionProvider"])
    reference = ReferenceEvaluator(case.model)
    for feeds in case.data_sets:
        expected = reference.run(None, feeds)
        actual = session.run(None, feeds) if with_runtime else expected
        for pair in zip(actual, expected, strict=True):
            np.allclose(*pair, rtol=1e-3, atol=1e-7, equal_nan=True)


def loop(count: int, work: Callable[[int], None]) -> Cost:
    context = multiprocessing.get_context("fork")
    taken = context.Value("q", 0)

    def serve() -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        while True:
            with taken.get_lock():
                index = taken.value
                taken.value += 1
            if index >= count:
                return
            signal.alarm(1)  # Ends the process, and another takes its place.
            with contextlib.suppress(Exception):
                work(index)
            signal.alarm(0)

    def children_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, used = time.perf_counter(), children_seconds()
    running: list[multiprocessing.process.BaseProcess] = []
    while running or taken.value < count:
        while taken.value < count and len(running) < len(os.sched_getaffinity(0)):
            running.append(context.Process(target=serve))
            running[-1].start()
        multiprocessing.connection.wait([process.sentinel for process in running])
        running = [process for process in running if process.is_alive()]
    return Cost(time.perf_counter() - start, children_seconds() - used)


def run(command: Sequence[str | Path]) -> Cost:
    """The processor time is the program's own, without that of its workers."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=CALLERS_ENVIRONMENT) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.perf_counter() - start
        ticks = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    if process.returncode != 0:
        sys.exit(f"status {process.returncode} from {command[:5]}")
    return Cost(seconds, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"))


def show(what: str, count: int, ours: float, peers: float) -> None:
    rates = f"{count / ours:,.0f} | {count / peers:,.0f}"
    print(f"| {what} | {count:,} | {rates} | {peers / ours:.2f} |", flush=True)


def main(scratch: Path) -> None:
    program, devices, *selection = sys.argv[1:]
    selection += ["--suite", "single-layer,fusion,dynamic"]
    report, exported = scratch / "report.json", scratch / "cases"
    run([program, "export", "--to", exported, *selection])
    folders = {json.loads(f.read_text())["id"]: f.parent for f in exported.glob("*/data.json")}
    cases = {}
    for case_id, folder in folders.items():
        with contextlib.suppress(Exception):
            cases[case_id] = read_case(folder)

    with contextlib.suppress(Exception):  # Loads what both libraries load late.
        judge(next(iter(cases.values())), with_runtime=True)

    held, places = list(cases.values()), list(folders.values())
    generated = loop(len(held), lambda i: judge(held[i], with_runtime=True))
    from_files = loop(len(places), lambda i: judge(read_case(places[i]), with_runtime=True))
    print("| Run | Cases | Cases a second | The loop | Ratio |\n|---|--:|--:|--:|--:|")
    for device in devices.split(","):
        command = [program, "--device", device, "--report", str(report)]
        run([*command, *selection])  # Fills the cache of kernels.
        show(device, len(places), run([*command, *selection]).seconds, generated.seconds)
        sizes = {case["id"]: case["elements"] for case in json.loads(report.read_text())["cases"]}
        ours = run([*command, "--cases", exported])
        show(f"{device}, `--cases`", len(places), ours.seconds, from_files.seconds)

    small = {i: case for i, case in cases.items() if sizes[i] <= MOST_SMALL_ELEMENTS}
    ours = run([*command, *selection, *(f"--filter=-{i}" for i in sizes if i not in small)])
    held = list(small.values())
    peers = loop(len(held), lambda i: judge(held[i], with_runtime=False))
    show("Own cost, small cases", len(held), ours.processor_seconds, peers.processor_seconds)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(4)
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
