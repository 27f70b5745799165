"""Times a case on ONNX Runtime's CPU provider."""

import statistics
import subprocess
import tempfile
import timeit
from pathlib import Path

import onnx
import onnxruntime


def seconds(conformance: str, case_id: str, threads: int) -> float | None:
    """The median wall time of a run, or None if it cannot run the case from Python."""
    with tempfile.TemporaryDirectory() as scratch:
        export = [conformance, "export", "--filter", case_id, "--to", scratch]
        subprocess.run(export, check=True, capture_output=True)
        (folder,) = Path(scratch).iterdir()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        data = folder / "test_data_set_0"
        try:
            session = onnxruntime.InferenceSession(
                folder / "model.onnx", options, ["CPUExecutionProvider"]
            )
            feeds = {
                value.name: onnx.numpy_helper.to_array(onnx.load_tensor(data / f"input_{i}.pb"))
                for i, value in enumerate(session.get_inputs())
            }
            session.run(None, feeds)
        except Exception:  # Its errors have no common base.
            return None
    return statistics.median(timeit.repeat(lambda: session.run(None, feeds), number=1, repeat=9))
