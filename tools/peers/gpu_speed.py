"""Times the GPU device beside a peer on the cases in tools/benchmarks, and prints their ratios."""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from layers import Layer, read_layers, read_rows


def bench(conformance: str, case_ids: list[str], *options: str) -> Any:
    """The report of a benchmark in which no case has failed."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.json"
        command = [conformance, "bench", "--device", "GPU", "--config", "PROFILING=true", *options]
        command += ["--filter", ",".join(case_ids), "--report", str(report)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(done.stdout + done.stderr)
        return json.loads(report.read_text())


def compare(title: str, layers: list[Layer], report: Any, peer: Callable[[Layer], float]) -> None:
    cases = {case["id"]: case for case in report["cases"]}
    ratios: dict[Layer, float] = {}
    print(f"\n{title}, on {report['device']['hardware']}\n")
    print("| Network | Input, weights | Ours, µs | Peer, µs | Ratio |\n|---|---|--:|--:|--:|")
    for layer in layers:
        ours, theirs = cases[layer.id]["speed"]["device_seconds"], peer(layer)
        ratios[layer] = theirs / ours
        name = layer.network + (" (held out)" if layer.held_out else "")
        cells = f"{1e6 * ours:,.1f} | {1e6 * theirs:,.1f} | {ratios[layer]:.2f}"
        print(f"| {name} | {layer.describe()} | {cells} |")
    print()
    for op in ("Conv", "MatMul"):
        for name, kinds in (("all", {False, True}), ("tuned", {False}), ("held out", {True})):
            own = [ratios[each] for each in layers if each.op == op and each.held_out in kinds]
            mean = statistics.geometric_mean(own)
            print(f"{op}, {name} ({len(own)}): geometric mean {mean:.2f}, least {min(own):.2f}")


def beside_cudnn(conformance: str, options: list[str]) -> None:
    import cudnn

    for name, title in (("f32", "with TF32 off"), ("f16", "channels last")):
        layers = [layer.in_type(name) for layer in read_layers()]
        report = bench(conformance, [layer.id for layer in layers], *options)
        compare(f"{name} beside cuDNN and cuBLAS, {title}", layers, report, cudnn.seconds)


def beside_clblast(conformance: str, options: list[str], one_item: bool) -> None:
    import clblast

    layers = [layer for layer in read_layers() if clblast.takes(layer)]
    if one_item:
        layers = [layer.with_one_item() for layer in layers]
    report = bench(conformance, [layer.id for layer in layers], *options)
    peer = clblast.Peer(report["device"]["hardware"], runs=1 if one_item else 10)
    compare("f32 beside CLBlast", layers, report, peer.seconds)


def beside_onnxruntime(conformance: str, options: list[str], threads: int) -> None:
    import onnxruntime_cpu

    rows = [row for name in ("families.txt", "operators.txt") for row in read_rows(name)]
    report = bench(conformance, [case_id for _, _, case_id in rows], *options)
    speeds = {case["id"]: case["speed"] for case in report["cases"] if "speed" in case}
    print(f"{report['device']['hardware']} beside ONNX Runtime on {threads} threads\n")
    print("| Case | On the device, µs | With transfers | Peer | Ratio |\n|---|--:|--:|--:|--:|")
    for case_id, speed in speeds.items():
        ours, theirs = (
            speed["device_seconds"],
            onnxruntime_cpu.seconds(conformance, case_id, threads),
        )
        peer = f"{1e6 * theirs:,.0f} | {theirs / ours:.2f}" if theirs and ours else " | "
        print(f"| `{case_id}` | {1e6 * ours:,.0f} | {1e6 * speed['seconds']:,.0f} | {peer} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to conformance.")
    parser.add_argument("conformance", help="the program")
    parser.add_argument("peer", choices=["cudnn", "clblast", "onnxruntime"])
    parser.add_argument("--one-item", action="store_true", help="batches of 1 beside CLBlast")
    parser.add_argument("--threads", type=int, default=2, help="of ONNX Runtime")
    arguments, options = parser.parse_known_args()
    if arguments.peer == "cudnn":
        beside_cudnn(arguments.conformance, options)
    elif arguments.peer == "clblast":
        beside_clblast(arguments.conformance, options, arguments.one_item)
    else:
        beside_onnxruntime(arguments.conformance, options, arguments.threads)


if __name__ == "__main__":
    main()
