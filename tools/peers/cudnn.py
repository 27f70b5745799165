"""Times a layer in cuDNN or cuBLAS, through PyTorch."""

import functools
import statistics

import torch
from layers import Layer

torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False
torch.backends.cuda.matmul.allow_tf32 = False


def seconds(layer: Layer) -> float:
    """The median between two events, after cuDNN has tried its algorithms. f16 is channels-last."""
    half = "f16" in layer.id
    dtype = torch.float16 if half else torch.float32
    x, w = (torch.rand(shape, device="cuda", dtype=dtype) * 2 - 1 for shape in layer.shapes)
    run = functools.partial(torch.matmul, x, w)
    if layer.op == "Conv":
        pads = [layer.attribute("pads", 0)] * (x.dim() - 2)
        if x.dim() == 3:  # Channels-last needs a height.
            x, w, pads = x.unsqueeze(2), w.unsqueeze(2), [0, *pads]
        if half:
            layout = torch.channels_last if x.dim() == 4 else torch.channels_last_3d
            x, w = x.contiguous(memory_format=layout), w.contiguous(memory_format=layout)
        convolve = torch.conv2d if x.dim() == 4 else torch.conv3d
        stride, groups = layer.attribute("strides", 1), layer.attribute("group", 1)
        run = functools.partial(convolve, x, w, None, stride, pads, 1, groups)
    times = []
    for _ in range(15):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # The card is kept busy until all is queued, so that Python's time is left out.
        torch.cuda._sleep(1_000_000)
        start.record()
        run()
        end.record()
        end.synchronize()
        times.append(1e-3 * start.elapsed_time(end))
    return float(statistics.median(times))
