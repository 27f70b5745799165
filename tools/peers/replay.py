"""Replay reproducer folders through a runtime's own Python interface, without Plumbline.

The exit status is 1 if the runtime shows a fault on any folder.
"""

import argparse
import importlib
import json
import multiprocessing
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

Run = Callable[[dict[str, Any]], list[Any]]
FAULT = 1

# OpenVINO's names for the types that NumPy lacks.
RAW_TYPES = {
    "bf16": onnx.TensorProto.BFLOAT16,
    "f8e4m3": onnx.TensorProto.FLOAT8E4M3FN,
    "f8e5m2": onnx.TensorProto.FLOAT8E5M2,
    "f8e8m0": onnx.TensorProto.FLOAT8E8M0,
    "f4e2m1": onnx.TensorProto.FLOAT4E2M1,
    "i4": onnx.TensorProto.INT4,
    "u4": onnx.TensorProto.UINT4,
    "u2": onnx.TensorProto.UINT2,
}


class CannotReplayError(ValueError):
    """A limit of this script, which says nothing about the runtime."""


class ChangedInputError(RuntimeError):
    """The runtime wrote to memory that it was only given to read."""


def is_native(element_type: int) -> bool:
    """Whether NumPy itself has the type. The others cross to a runtime as raw bytes."""
    return bool(onnx.helper.tensor_dtype_to_np_dtype(element_type).isbuiltin == 1)


def from_bytes(data: bytes, element_type: int, shape: Any) -> Any:
    tensor = onnx.TensorProto(data_type=element_type, dims=list(shape), raw_data=data)
    return numpy_helper.to_array(tensor)


def load_onnxruntime(model: onnx.ModelProto, config: dict[str, str], threads: int) -> Run:
    ort = importlib.import_module("onnxruntime")
    ctypes = importlib.import_module("ctypes")
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    level = config.get("OPTIMIZATION", "all")
    level = "DISABLE_ALL" if level == "none" else f"ENABLE_{level.upper()}"
    options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, f"ORT_{level}")
    provider = config.get("PROVIDER", "CPU").removesuffix("ExecutionProvider")
    session = ort.InferenceSession(
        model.SerializeToString(), options, providers=[f"{provider}ExecutionProvider"]
    )
    values = [*model.graph.input, *model.graph.output]
    types = [value.type.tensor_type.elem_type for value in values]
    if all(kind == 0 or is_native(kind) for kind in types):
        return lambda inputs: list(session.run(None, inputs))

    if onnx.TensorProto.STRING in types or 0 in types:
        raise CannotReplayError("NumPy lacks one of its types, and another cannot cross as bytes")

    def wrap(array: Any) -> Any:
        tensor = numpy_helper.from_array(array)
        value = ort.OrtValue.ortvalue_from_shape_and_type(list(array.shape), tensor.data_type)
        if tensor.raw_data:
            ctypes.memmove(value.data_ptr(), tensor.raw_data, len(tensor.raw_data))
        return value

    def unwrap(value: Any) -> Any:
        size = value.tensor_size_in_bytes()
        data = ctypes.string_at(value.data_ptr(), size) if size else b""
        return from_bytes(data, value.element_type(), value.shape())

    def run(inputs: dict[str, Any]) -> list[Any]:
        wrapped = {name: wrap(array) for name, array in inputs.items()}
        return [unwrap(value) for value in session.run_with_ort_values(None, wrapped)]

    return run


def load_openvino(model: onnx.ModelProto, config: dict[str, str], threads: int) -> Run:
    # Its converter, which nothing here needs, reports its use over the network.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    ov = importlib.import_module("openvino")
    core = ov.Core()
    device = config.pop("DEVICE", "CPU")
    if device == "CPU":
        config.setdefault("INFERENCE_NUM_THREADS", str(threads))
    compiled = core.compile_model(core.read_model(model.SerializeToString()), device, config)
    request = compiled.create_infer_request()
    given: list[tuple[Any, bytes]] = []

    # Its reader drops an input that nothing needs, and renames one that becomes an output.
    def source_of(port: Any, inputs: dict[str, Any]) -> Any:
        if port.any_name not in inputs:
            raise CannotReplayError("OpenVINO has dropped one input and renamed another")
        return inputs[port.any_name]

    def run(inputs: dict[str, Any]) -> list[Any]:
        kept = len(compiled.inputs) == len(inputs)
        for index, port in enumerate(compiled.inputs):
            array = list(inputs.values())[index] if kept else source_of(port, inputs)
            tensor = ov.Tensor(port.element_type, list(array.shape))
            if array.size:
                data = numpy_helper.from_array(array).raw_data
                tensor.data.reshape(-1).view(np.uint8)[:] = np.frombuffer(data, np.uint8)
                given.append((tensor.data, data))
            request.set_input_tensor(index, tensor)
        # On one thread, infer() swallows errors.
        request.start_async()
        request.wait()
        if any(memory.tobytes() != data for memory, data in given):
            raise ChangedInputError
        outputs = []
        for index in range(len(model.graph.output)):
            tensor = request.get_output_tensor(index)
            kind = RAW_TYPES.get(tensor.element_type.get_type_name())
            data = tensor.data.copy()
            outputs.append(from_bytes(data.tobytes(), kind, tensor.shape) if kind else data)
        return outputs

    return run


def read(file: Path, declared: onnx.TypeProto) -> Any:
    data = file.read_bytes()
    if declared.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(data))
    if declared.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(data))
    return numpy_helper.to_array(onnx.TensorProto.FromString(data))


def difference(actual: Any, lowest: Any, highest: Any) -> str:
    """What is wrong with an output, or nothing. Limits in the wrong order allow anything."""
    if lowest is None or actual is None:
        return "" if lowest is actual else "an optional is wrongly full or empty"
    if isinstance(lowest, list):
        if len(actual) != len(lowest):
            return f"{len(actual)} items, not {len(lowest)}"
        return next(filter(None, map(difference, actual, lowest, highest)), "")
    if actual.shape != lowest.shape or actual.dtype != lowest.dtype:
        return f"{actual.dtype}{list(actual.shape)}, not {lowest.dtype}{list(lowest.shape)}"
    if lowest.dtype.kind not in "iubO":
        actual, lowest, highest = (x.astype(np.float64) for x in (actual, lowest, highest))
    right = (lowest <= actual) & (actual <= highest) | (lowest > highest)
    if lowest.dtype.kind == "f":
        right |= np.isnan(lowest) & np.isnan(actual)
        one_zero = (lowest == 0) & (highest == 0) & (np.signbit(lowest) == np.signbit(highest))
        right &= ~one_zero | (np.signbit(actual) == np.signbit(lowest))
    if np.all(right):
        return ""
    at = tuple(int(i) for i in np.argwhere(~np.atleast_1d(right))[0])
    got, low, high = (np.atleast_1d(x)[at] for x in (actual, lowest, highest))
    allowed = f"{low} to {high}" if low < high else low
    return f"{np.sum(~right)} of {right.size} wrong: {list(at)} is {got}, not {allowed}"


def is_random(model: onnx.ModelProto, inputs: dict[str, Any]) -> bool:
    """Whether the folder holds just one of many right draws."""
    for node in model.graph.node:
        if node.op_type == "Bernoulli":
            return not np.all(np.isin(inputs.get(node.input[0], 0.5), (0, 1)))
        trains = node.op_type == "Dropout" and any(node.input[2:])
        if trains or node.op_type.startswith(("Random", "Multinomial")):
            return True
    return False


def first_fault(folder: Path) -> str:
    about = json.loads((folder / "fault.json").read_text(encoding="utf-8"))
    config = {key: value for key, value in about["config"].items() if key != "LIBRARY"}
    for kernel in about["case"].get("kernels", []):
        if kernel.startswith("precision ") and kernel != "precision unknown":
            config["INFERENCE_PRECISION_HINT"] = kernel.split()[1]
    if about["device"] == "OPENVINO":
        # A model that did not compile has no record of its precision.
        bf16 = about["case"].get("type") == "bf16"
        config.setdefault("INFERENCE_PRECISION_HINT", "bf16" if bf16 else "f32")
    load = {"ONNXRUNTIME": load_onnxruntime, "OPENVINO": load_openvino}[about["device"]]
    model = onnx.load(folder / "model.onnx")
    run: Run | None = None
    # Twice, for what a run leaves behind.
    for data in 2 * sorted(folder.glob("test_data_set_*")):
        inputs = {
            value.name: read(data / f"input_{i}.pb", value.type)
            for i, value in enumerate(model.graph.input)
        }
        try:
            run = run or load(model, config, about["threads"])
            outputs = run(inputs)
        except (ImportError, CannotReplayError):
            raise
        except ChangedInputError:
            return f"{data.name}: an input of this or an earlier run has changed"
        except Exception as error:  # A runtime raises types of its own.
            return "refuses: " + " ".join(str(error).split())[-300:]
        if is_random(model, inputs):
            raise CannotReplayError("it runs, and its output is random")
        for i, (actual, value) in enumerate(zip(outputs, model.graph.output, strict=True)):
            limits = (read(data / f"{end}_{i}.pb", value.type) for end in ("lowest", "highest"))
            if found := difference(actual, *limits):
                return f"{data.name}, output {i}: {found}"
    return ""


def replay(folder: Path) -> None:
    try:
        fault = first_fault(folder)
    except (OSError, KeyError, ValueError, ImportError) as error:
        print(f"{folder}: cannot be replayed: {error!r}", file=sys.stderr)
        sys.exit(2)
    print(f"{folder}: {'FAULT, ' + fault if fault else 'right'}", flush=True)
    sys.exit(FAULT if fault else 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each folder")
    arguments = parser.parse_args()
    worst = 0
    for folder in arguments.folders:
        # In a process of its own, since the fault may be a crash or a hang.
        child = multiprocessing.get_context("fork").Process(target=replay, args=(folder,))
        child.start()
        child.join(arguments.timeout)
        status = child.exitcode
        child.kill()
        if status is None or status < 0:
            print(f"{folder}: FAULT, {f'signal {-status}' if status else 'a hang'}", flush=True)
            status = FAULT
        worst = max(worst, status)
    return worst


if __name__ == "__main__":
    sys.exit(main())
