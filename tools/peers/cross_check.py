"""Compares the reference with ONNX Runtime and OpenVINO, with the standard's text as arbiter.

Exit status: 0 if the text upholds the reference on every case, 1 if not, 2 if nothing was checked.
"""

import os

# NumPy reads this on import. Without BLAS threads the process is safe to fork, and takes one core.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import cases
import runtimes
from isolation import Peer
from tally import Tally

_SELECTION = ("filter", "type", "level", "seed")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conformance", help="the conformance program")
    for option in _SELECTION:
        parser.add_argument(f"--{option}", help="as for the conformance program")
    parser.set_defaults(filter="Convolution,Pooling")
    parser.add_argument("--timeout", type=float, default=20, help="seconds for a runtime's case")
    return parser.parse_args()


def _export(arguments: argparse.Namespace, to: Path) -> list[Path]:
    given = vars(arguments)
    options = [f"--{name}={given[name]}" for name in _SELECTION if given[name] is not None]
    command = [arguments.conformance, "export", *options, "--to", str(to)]
    subprocess.run(command, check=True, stdout=sys.stderr)
    return sorted(model.parent for model in to.glob("*/model.onnx"))


def _check(folders: list[Path], timeout: float) -> Tally:
    tally = Tally()
    peers = {name: Peer(run, timeout) for name, run in runtimes.RUNTIMES.items()}
    try:
        for folder in folders:
            case = cases.load(folder)
            tally.add(case, {name: peer.ask(case) for name, peer in peers.items()})
            if tally.cases % 1000 == 0:
                print(f"{tally.cases} of {len(folders)}", file=sys.stderr)
    finally:
        for peer in peers.values():
            peer.close()
    return tally


def main() -> int:
    arguments = _arguments()
    versions = runtimes.versions()
    with tempfile.TemporaryDirectory(prefix="cross-check-") as scratch:
        try:
            folders = _export(arguments, Path(scratch) / "cases")
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"Cannot export the cases: {error}", file=sys.stderr)
            return 2
        if not folders:
            print("No case is selected", file=sys.stderr)
            return 2
        tally = _check(folders, arguments.timeout)
    print(", ".join(f"{name} {version}" for name, version in versions.items()), end="\n\n")
    tally.print()
    return 1 if tally.against_reference else 0


if __name__ == "__main__":
    sys.exit(main())
