"""Named misreadings of the standard.

A cause explains a difference only if the transcription, altered by that misreading, reproduces
the runtime's outputs. The exceptions are marked.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

# isort: split
from cases import Array, DataSet
from judge import Reading, number_limits
from standard import POOLS, Axis, spatial


@dataclass(frozen=True)
class Cause:
    name: str
    clause: str
    # Takes the faithful reading and the runtime's outputs.
    explains: Callable[[Reading, list[Array]], bool]
    # False where the outputs cannot be predicted, and only the circumstances are checked.
    reproduced: bool = True


def _auto_pad(text: Reading) -> str:
    return str(text.case.attributes.get("auto_pad", "NOTSET"))


def _is_same_pool(text: Reading) -> bool:
    return text.case.operator in POOLS and _auto_pad(text).startswith("SAME")


def _with_operands(data: DataSet, changed: dict[int, Array]) -> DataSet:
    return replace(data, operands=[changed.get(i, v) for i, v in enumerate(data.operands)])


def _lowest_start(text: Reading, outputs: list[Array]) -> bool:
    """A search that starts at the lowest finite value finds nothing in windows at or below it."""
    y = outputs[0]
    if text.case.operator != "MaxPool" or y.shape != text.value.shape:
        return False
    lowest = float(number_limits(y).min)
    missed = text.value <= lowest
    values = y.astype(np.float64)
    right = (values == text.value) & text.right_indices(outputs)
    return bool(np.where(missed, values <= lowest, right).all())


def _transposed_indices(text: Reading, outputs: list[Array]) -> bool:
    if not text.case.attributes.get("storage_order") or len(outputs) < 2:
        return False
    y, indices = outputs
    row_major = replace(text.case, attributes=text.case.attributes | {"storage_order": 0})
    restored = indices.transpose(0, 1, *range(indices.ndim - 1, 1, -1))
    return _lowest_start(replace(text, case=row_major), [y, restored])


def _fits(text: Reading, axes: list[Axis], outputs: list[Array]) -> bool:
    """Whether other geometry gives the outputs, alone or with a MaxPool misreading."""
    if axes == text.axes or outputs[0].shape[2:] != tuple(a.out for a in axes):
        return False
    other = Reading.of(text.case, text.data, axes)
    if text.case.rtol:
        # The case's atol suits the right answer, which may be far smaller than this one.
        step = text.case.rtol * float(np.nanmax(np.abs(other.value), initial=0))
        other = replace(other, case=replace(text.case, atol=text.case.atol + step))
    if text.case.operator == "AveragePool":
        # A window without elements has no average, so anything fits there.
        other = replace(other, value=np.where(np.isnan(other.value), outputs[0], other.value))
    return (
        other.permits(outputs)
        or _lowest_start(other, outputs)
        or _transposed_indices(other, outputs)
    )


def _padded_for(text: Reading, axis: Axis, extent: int) -> Axis:
    """Applies the SAME formula to `extent` without a floor, then derives the length from it."""
    total = (axis.out - 1) * axis.stride + extent - axis.size
    begin = math.trunc((total + (_auto_pad(text) == "SAME_LOWER")) / 2)
    steps = (axis.size + total - axis.extent) / axis.stride
    out = math.ceil(steps) if text.case.attributes.get("ceil_mode") else math.trunc(steps)
    return replace(axis, begin=begin, end=total - begin, out=max(out + 1, 0))


def _negative_same(text: Reading, outputs: list[Array]) -> bool:
    axes = [_padded_for(text, a, a.extent) for a in text.axes]
    return _is_same_pool(text) and _fits(text, axes, outputs)


def _undilated_same(text: Reading, outputs: list[Array]) -> bool:
    axes = [_padded_for(text, a, a.kernel) for a in text.axes]
    if not _is_same_pool(text):
        return False
    # This pad can be negative while a window still reaches the end, which may then be cut off.
    x = text.data.operand(0)[spatial(slice(a.size + a.end) for a in axes)]
    cropped = replace(text, data=_with_operands(text.data, {0: x}))
    shorter = [replace(a, size=a.size + min(a.end, 0), end=max(a.end, 0)) for a in axes]
    return _fits(text, axes, outputs) or _fits(cropped, shorter, outputs)


def _window_in_padding(text: Reading, outputs: list[Array]) -> bool:
    axes = [
        replace(a, out=math.ceil((a.size + a.begin + a.end - a.extent) / a.stride + 1))
        for a in text.axes
    ]
    return bool(text.case.attributes.get("ceil_mode")) and _fits(text, axes, outputs)


def _swapped_sides(text: Reading, outputs: list[Array]) -> bool:
    attributes = text.case.attributes
    derived = "output_shape" in attributes or _auto_pad(text).startswith("SAME")
    axes = [replace(a, begin=a.end, end=a.begin) for a in text.axes]
    return text.case.operator == "ConvTranspose" and derived and _fits(text, axes, outputs)


def _untrimmed_start(text: Reading, outputs: list[Array]) -> bool:
    attributes = text.case.attributes
    grouped = "output_shape" in attributes and attributes.get("group", 1) > 1
    return grouped and _fits(text, [replace(a, begin=0) for a in text.axes], outputs)


def _same_as_valid(text: Reading, outputs: list[Array]) -> bool:
    axes = [replace(a, begin=0, end=0, out=a.out + a.begin + a.end) for a in text.axes]
    same = text.case.operator == "ConvTranspose" and _auto_pad(text).startswith("SAME")
    return same and _fits(text, axes, outputs)


def _overhang_counted(text: Reading, outputs: list[Array]) -> bool:
    axes = [replace(a, end=a.end + a.stride) for a in text.axes]
    return bool(text.case.attributes.get("count_include_pad")) and _fits(text, axes, outputs)


def _stride_before_padding(text: Reading, outputs: list[Array]) -> bool:
    if "Conv" not in text.case.operator or any(a.kernel > 1 for a in text.axes):
        return False
    x = text.data.operand(0)[spatial(slice(None, None, a.stride) for a in text.axes)]
    axes = [
        replace(a, size=size, stride=1, out=a.begin + size + a.end)
        for a, size in zip(text.axes, x.shape[2:], strict=True)
    ]
    return _fits(replace(text, data=_with_operands(text.data, {0: x})), axes, outputs)


def _scales_on_input_channels(text: Reading, outputs: list[Array]) -> bool:
    if text.case.operator != "QLinearConv":
        return False
    w, scale, zero_point = (text.data.operand(i).astype(np.float64) for i in (3, 4, 5))
    if scale.size == 1 or scale.size != w.shape[1]:
        return False
    on_inputs = (-1,) + (1,) * len(text.axes)
    real = (w - zero_point.reshape(on_inputs)) * scale.reshape(on_inputs)
    # Dividing by the proper scale leaves the bias as it was.
    changed = {3: real / scale.reshape(-1, 1, *on_inputs[1:]), 5: np.zeros(())}
    return _in_f32(Reading.of(text.case, _with_operands(text.data, changed)), outputs[0])


def _in_f32(text: Reading, y: Array) -> bool:
    """Whether y is within the worst error of computing an integer convolution in f32."""
    quantised = text.case.operator == "QLinearConv"
    slots = {0: 2, 3: 5} if quantised else {0: 2, 1: 3}
    given = dict(enumerate(text.data.operands))
    magnitudes: dict[int, Array] = {}
    for slot, zero_slot in slots.items():
        values = text.data.operand(slot).astype(np.float64)
        if (zero_point := given.get(zero_slot)) is not None:
            values -= zero_point.reshape(-1, *[1] * (values.ndim - 1))
            magnitudes[zero_slot] = np.zeros(())
        magnitudes[slot] = np.abs(values)
    if (bias := given.get(8)) is not None:
        magnitudes[8] = np.abs(bias.astype(np.float64))
    total = Reading.of(text.case, _with_operands(text.data, magnitudes)).value
    terms = math.prod(text.data.operand(max(slots)).shape[1:])
    # The six are the bias and the roundings of dequantising and requantising.
    error = (terms + 6) * 2.0**-24 * total
    if quantised:
        return text.permits_quantised(y, error)
    # Integers up to 2^24 add exactly.
    error[total <= 2**24] = 0
    return y.shape == error.shape and bool((np.abs(y - text.value) <= error).all())


def _integers_in_f32(text: Reading, outputs: list[Array]) -> bool:
    return text.case.operator in ("ConvInteger", "QLinearConv") and _in_f32(text, outputs[0])


def _empty_input(text: Reading, outputs: list[Array]) -> bool:
    return text.data.operand(0).size == 0 and outputs[0].shape == text.value.shape


# The first that explains a difference takes it, so a cause that includes another follows it.
CAUSES = [
    Cause(
        "MaxPool starts its search at the lowest finite value",
        "MaxPool: Y is the maximum of the window's elements, and Indices locates that element",
        _lowest_start,
    ),
    Cause(
        "storage_order transposes the index tensor",
        "storage_order only converts a position to an integer; Indices has the shape of Y",
        _transposed_indices,
    ),
    Cause(
        "SAME pooling keeps a negative pad",
        "auto_pad: SAME pads the input, and pads are at least 0 (the bare formula has no floor)",
        _negative_same,
    ),
    Cause(
        "SAME pooling pads for the undilated kernel",
        "pooling: the SAME pad uses (kernel - 1) * dilation + 1; the length is ceil(input/stride)",
        _undilated_same,
    ),
    Cause(
        "ceil_mode keeps a window that starts in the end padding",
        "pooling, opset 22: windows that would start in the right padded region are ignored",
        _window_in_padding,
    ),
    Cause(
        "AveragePool counts the overhang of a ceil_mode window",
        "count_include_pad adds pad pixels to the divisor, and pads says how many there are",
        _overhang_counted,
    ),
    Cause(
        "ConvTranspose trims the odd element from the wrong side",
        "ConvTranspose: the larger half of total_padding is at the end only for SAME_UPPER",
        _swapped_sides,
    ),
    Cause(
        "Grouped ConvTranspose with output_shape trims only the end",
        "ConvTranspose: output_shape generates pads for both sides, whatever the group",
        _untrimmed_start,
    ),
    Cause(
        "ConvTranspose treats SAME as VALID",
        "ConvTranspose's auto_pad: SAME makes the output length input * stride",
        _same_as_valid,
    ),
    Cause(
        "A one-element kernel strides before it pads",
        "pads are added to the input's axes, and strides then step along them",
        _stride_before_padding,
    ),
    Cause(
        "Per-channel weight scales run along the input channels",
        "QLinearConv: a 1-D w_scale or w_zero_point is per output channel",
        _scales_on_input_channels,
    ),
    Cause(
        "Integer convolution is computed in f32",
        "ConvInteger may lose bits only by 32-bit overflow; QLinearConv quantises the result",
        _integers_in_f32,
        reproduced=False,
    ),
    Cause(
        "An empty input gives arbitrary output",
        "a sum over no channels, or over padding alone, is zero, which leaves the bias",
        _empty_input,
        reproduced=False,
    ),
]

OTHER = Cause(
    "The text sides with the reference",
    "the transcription gives the reference's answer and not the runtime's",
    lambda _text, _outputs: True,
    reproduced=False,
)


def explain(differences: list[tuple[Reading, list[Array]]]) -> Cause:
    """One cause for a case: the last listed among its data sets', if each of them has one."""
    found = [next((c for c in CAUSES if c.explains(*d)), OTHER) for d in differences]
    return OTHER if OTHER in found else max(found, key=CAUSES.index)
