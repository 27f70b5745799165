"""Times whole f32 models on the CPU device, OpenVINO and ONNX Runtime, and prints the ratios.

Each measurement has a process of its own, on all the cores that this one may use.
"""

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx

TUNED = ("resnet50", "densenet121", "inception_v1", "shufflenet", "squeezenet", "minilm")
HELD_OUT = ("bvlc_alexnet", "inception_v2", "distilgpt2")
PEERS = ("openvino", "onnxruntime")
TOKENS = 128
CORES = len(os.sched_getaffinity(0))

Feeds = dict[str, npt.NDArray[Any]]


def give_weights(model: onnx.ModelProto) -> None:
    """A light model makes constant weights as it runs. This stores random ones in their place."""
    graph, random = model.graph, np.random.default_rng(0)
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = onnx.numpy_helper.to_array(stored.pop(node.input[0]))
        values = random.random(shape, np.float32) - 0.5
        # Lists may be variances, and a layer should keep the size of its input.
        values = values / 4 + 0.75 if len(shape) == 1 else values * (16 / values[0].size) ** 0.5
        stored[node.output[0]] = onnx.numpy_helper.from_array(values, node.output[0])
        graph.node.remove(node)
    given = {tensor.name for tensor in graph.initializer}
    for value in [value for value in graph.input if value.name in given]:
        graph.input.remove(value)
    tensors = list(stored.values())
    graph.ClearField("initializer")
    graph.initializer.extend(tensors)
    model.ir_version = 4


def prepare(name: str, folder: Path) -> Path:
    """The model with fixed shapes, which lets each runtime do its best."""
    path = folder / "timed" / f"{name}.onnx"
    if path.exists():
        return path
    light = Path(onnx.__file__).parent / "backend/test/data/light" / f"light_{name}.onnx"
    if name in ("resnet50", "minilm", "distilgpt2"):
        model = onnx.load(folder / path.name)
    else:
        give_weights(model := onnx.load(light))
    for value in model.graph.input:
        for axis, dimension in enumerate(value.type.tensor_type.shape.dim):
            dimension.dim_value = dimension.dim_value or (TOKENS if axis else 1)
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path)
    return path


def feed(shape: list[int], real: bool) -> npt.NDArray[Any]:
    return np.random.default_rng(0).random(shape, np.float32) if real else np.ones(shape, np.int64)


@functools.cache
def openvino_core() -> Any:
    import openvino

    return openvino.Core()


def time_peer(peer: str, path: str, runs: int) -> dict[str, float]:
    run: Callable[[Feeds], object]
    if peer == "openvino":
        openvino_core()
        started = time.perf_counter()
        options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": CORES}
        model = openvino_core().compile_model(path, "CPU", options)
        request = model.create_infer_request()
        inputs = [(x.any_name, list(x.shape), x.element_type.is_real()) for x in model.inputs]
        run = lambda feeds: request.infer(feeds, share_inputs=True, share_outputs=True)  # noqa: E731
    else:
        import onnxruntime

        started = time.perf_counter()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = CORES, 3
        session = onnxruntime.InferenceSession(path, settings, ["CPUExecutionProvider"])
        inputs = [(x.name, x.shape, "float" in x.type) for x in session.get_inputs()]
        run = lambda feeds: session.run(None, feeds)  # noqa: E731
    compiling = time.perf_counter() - started
    feeds = {name: feed(shape, real) for name, shape, real in inputs}
    times = []
    for _ in range(runs + 1):
        started = time.perf_counter()
        run(feeds)
        times.append(time.perf_counter() - started)
    return {
        "first_ms": 1e3 * (compiling + times[0]),
        "median_ms": 1e3 * statistics.median(times[1:]),
    }


def write_tiny(folder: Path) -> Path:
    """Each runtime first runs a tiny model, which loads its libraries and starts its threads."""
    values = [
        onnx.helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, 2, 7]) for x in "xy"
    ]
    weights = onnx.numpy_helper.from_array(np.ones((2, 2, 1), np.float32), "w")
    node = onnx.helper.make_node("Conv", ["x", "w"], ["y"])
    graph = onnx.helper.make_graph([node], "tiny", values[:1], values[1:], [weights])
    opsets = [onnx.helper.make_opsetid("", 20)]
    onnx.save(
        onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9), folder / "tiny.onnx"
    )
    return folder / "tiny.onnx"


def measure(benchmarks: Path, path: Path, runs: int, rounds: int) -> list[list[dict[str, float]]]:
    """The rounds of ours, of OpenVINO and of ONNX Runtime."""
    chosen = f"--benchmark_filter=^CPU/{path.stem}/OPTIMIZE=true"
    ours = [str(benchmarks), chosen, f"--benchmark_min_time={runs}x", "--benchmark_format=json"]
    commands = [[*ours, str(path)]]
    commands += [[sys.executable, __file__, peer, str(path), str(runs)] for peer in PEERS]
    timings = [[json.loads(subprocess.check_output(x)) for _ in range(rounds)] for x in commands]
    timings[0] = [report["benchmarks"][0] for report in timings[0]]
    if "error_message" in timings[0][0]:
        sys.exit(f"{path}: {timings[0][0]['error_message']}")
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", type=Path, help="the benchmarks program")
    parser.add_argument("folder", type=Path, help="where real_models.py keeps its models")
    parser.add_argument("--models", default=",".join(TUNED + HELD_OUT))
    parser.add_argument("--runs", type=int, default=30, help="in each process")
    parser.add_argument("--rounds", type=int, default=3, help="of which each keeps its best")
    options = parser.parse_args()
    print("| Model | CPU, ms | OpenVINO | ONNX Runtime | Ratio ", end="")
    print("| First result, ms | OpenVINO | ONNX Runtime | Ratio |\n|---|" + "--:|" * 8)
    for title, group in (("tuned on", TUNED), ("held out", HELD_OUT)):
        ratios: dict[str, list[float]] = {"median_ms": [], "first_ms": []}
        for name in (name for name in group if name in options.models.split(",")):
            path = prepare(name, options.folder)
            timings = measure(options.benchmarks, path, options.runs, options.rounds)
            cells = [name]
            for key, found in ratios.items():
                best = [min(timing[key] for timing in each) for each in timings]
                found.append(min(best[1:]) / best[0])
                cells += [f"{ms:.3g}" if ms < 100 else f"{ms:,.0f}" for ms in best]
                cells.append(f"{found[-1]:.2f}")
            print("|", " | ".join(cells), "|", flush=True)
        if ratios["first_ms"]:
            later, first = (statistics.geometric_mean(found) for found in ratios.values())
            print(f"| Geometric mean, {title} | | | | {later:.2f} | | | | {first:.2f} |")


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in PEERS:
        time_peer(sys.argv[1], str(write_tiny(Path(sys.argv[2]).parent)), 1)
        print(json.dumps(time_peer(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
    else:
        main()
