"""Settles each case, and prints the totals."""

from collections import Counter, defaultdict

import causes
from cases import Case
from isolation import Crash, Refusal, Reply
from judge import Reading, matches_reference

# Orders cases by their number of elements, so that the least is the smallest example.
Example = tuple[int, int, str]

_COLUMNS = ("agree", "of them at a tie", "refuses", "crashes", "differs")


def _example(case: Case) -> Example:
    data = case.data_sets[0]
    elements = sum(t.size for t in (*data.operands, *data.reference) if t is not None)
    return elements, len(case.id), case.id


class Tally:
    def __init__(self) -> None:
        self.cases = 0
        self.outcomes: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self.differences: defaultdict[tuple[causes.Cause, str], list[Example]] = defaultdict(list)
        self.crashes: defaultdict[str, list[Example]] = defaultdict(list)
        # By operator: the cases on which no runtime agrees with the reference.
        self.unconfirmed: Counter[str] = Counter()
        self.unconfirmed_upheld = 0
        self.against_reference: list[Example] = []

    def add(self, case: Case, replies: dict[str, Reply]) -> None:
        self.cases += 1
        # Agreement proves little if all three are wrong, so the text is asked about every case.
        readings = [Reading.of(case, data) for data in case.data_sets]
        upheld = all(reading.confirms_reference() for reading in readings)
        if not upheld:
            self.against_reference.append(_example(case))
        confirmed = False
        for runtime, reply in replies.items():
            outcome = self._settle(runtime, reply, readings, upheld)
            self.outcomes[runtime, case.operator].update(outcome)
            confirmed |= "agree" in outcome
        if not confirmed:
            self.unconfirmed[case.operator] += 1
            self.unconfirmed_upheld += upheld

    def _settle(
        self, runtime: str, reply: Reply, readings: list[Reading], upheld: bool
    ) -> list[str]:
        case = readings[0].case
        if isinstance(reply, Refusal):
            return ["refuses"]
        if isinstance(reply, Crash):
            self.crashes[f"{runtime}, {reply.message}"].append(_example(case))
            return ["crashes"]
        unequal = [
            (text, outputs)
            for text, outputs in zip(readings, reply, strict=True)
            if not matches_reference(case, text.data, outputs)
        ]
        if not unequal:
            return ["agree"]
        if not upheld:
            return ["differs"]
        if case.operator in ("MaxPool", "QLinearConv"):
            unequal = [(text, outputs) for text, outputs in unequal if not text.permits(outputs)]
            if not unequal:
                return ["agree", "of them at a tie"]
        self.differences[causes.explain(unequal), runtime].append(_example(case))
        return ["differs"]

    def print(self) -> None:
        self._print_table()
        print("\nDifferences by cause")
        for cause in (*causes.CAUSES, causes.OTHER):
            groups = {r: e for (c, r), e in self.differences.items() if c is cause}
            if groups:
                note = "" if cause.reproduced else " (outputs not reproduced)"
                print(f"\n{cause.name}{note}\n  Settled by: {cause.clause}")
                _print_groups(groups)
        if self.crashes:
            print("\nCrashes")
            _print_groups(self.crashes)
        print(f"\nCases: {self.cases}\nConfirmed by no runtime: {self.unconfirmed.total()}")
        for operator, count in sorted(self.unconfirmed.items()):
            print(f"  {operator}: {count}")
        print(f"  The text sides with the reference on {self.unconfirmed_upheld} of them")
        print(f"The text sides against the reference: {len(self.against_reference)}")
        for *_, case_id in sorted(self.against_reference):
            print(f"  {case_id}")

    def _print_table(self) -> None:
        print(f"| Runtime | Operator | {' | '.join(_COLUMNS)} |")
        print("|---|---|" + "---:|" * len(_COLUMNS))
        for runtime in sorted({runtime for runtime, _ in self.outcomes}):
            rows = {op: n for (r, op), n in sorted(self.outcomes.items()) if r == runtime}
            rows["All"] = sum(rows.values(), Counter[str]())
            for operator, counts in rows.items():
                cells = " | ".join(f"{counts[column]:,}" for column in _COLUMNS)
                print(f"| {runtime} | {operator} | {cells} |")


def _print_groups(groups: dict[str, list[Example]]) -> None:
    for name, examples in sorted(groups.items()):
        print(f"  {name}: {len(examples)}, smallest {min(examples)[-1]}")
