"""Reads a case that `conformance export` wrote."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
Attributes = dict[str, Any]


@dataclass(frozen=True)
class DataSet:
    feeds: dict[str, Array]
    # In the node's order, constants included; None for an omitted optional input.
    operands: list[Array | None]
    reference: list[Array]

    def operand(self, index: int) -> Array:
        value = self.operands[index]
        assert value is not None
        return value


@dataclass(frozen=True)
class Case:
    id: str
    model: bytes
    operator: str
    attributes: Attributes
    rtol: float
    atol: float
    data_sets: list[DataSet]


def _tensor(path: Path) -> Array:
    return numpy_helper.to_array(onnx.load_tensor(str(path)))


def _data_set(folder: Path, graph: onnx.GraphProto) -> DataSet:
    constants = {t.name: numpy_helper.to_array(t) for t in graph.initializer}
    names = [value.name for value in graph.input if value.name not in constants]
    feeds = {name: _tensor(folder / f"input_{i}.pb") for i, name in enumerate(names)}
    values = constants | feeds
    operands = [values[name] if name else None for name in graph.node[0].input]
    reference = [_tensor(folder / f"output_{i}.pb") for i in range(len(graph.output))]
    return DataSet(feeds, operands, reference)


def load(folder: Path) -> Case:
    serialized = (folder / "model.onnx").read_bytes()
    graph = onnx.load_from_string(serialized).graph
    (node,) = graph.node
    attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
    if "auto_pad" in attributes:
        attributes["auto_pad"] = attributes["auto_pad"].decode()
    about = json.loads((folder / "data.json").read_text())
    sets = [_data_set(path, graph) for path in sorted(folder.glob("test_data_set_*"))]
    if not sets:
        raise ValueError(f"{folder} holds no data set")
    return Case(
        about["id"], serialized, node.op_type, attributes, about["rtol"], about["atol"], sets
    )
