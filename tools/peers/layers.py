"""The layers of tools/benchmarks/layers.txt, as a peer needs them."""

import dataclasses
import re
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Layer:
    network: str
    held_out: bool
    id: str

    @property
    def op(self) -> str:
        return self.id.partition("-")[0]

    @property
    def shapes(self) -> list[list[int]]:
        return [[int(n) for n in shape.split("x")] for shape in re.findall(r":([\dx]+)", self.id)]

    def attribute(self, name: str, absent: int) -> int:
        """Each layer has the same value on all its axes."""
        found = re.search(rf"/{name}=(\d+)", self.id)
        return int(found[1]) if found else absent

    def describe(self) -> str:
        words = ["\N{MULTIPLICATION SIGN}".join(map(str, shape)) for shape in self.shapes]
        for name, form in (("strides", "stride {}"), ("group", "{} groups")):
            if self.attribute(name, 1) > 1:
                words.append(form.format(self.attribute(name, 1)))
        return ", ".join(words)

    def in_type(self, name: str) -> "Layer":
        return dataclasses.replace(self, id=self.id.replace("f32", name))

    def with_one_item(self) -> "Layer":
        return dataclasses.replace(self, id=re.sub(r":\d+x", ":1x", self.id, count=1))


def read_rows(name: str) -> list[list[str]]:
    lines = (Path(__file__).parent.parent / "benchmarks" / name).read_text().splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


def read_layers() -> list[Layer]:
    rows = read_rows("layers.txt")
    return [Layer(network, use == "held-out", case_id) for network, use, case_id in rows]
