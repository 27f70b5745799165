"""Decides whether outputs match the reference's, and whether the standard's text permits them."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

# isort: split
import standard
from cases import Array, Case, DataSet
from standard import Axis

# Up to four roundings, if a runtime requantises in f32: the sum, two for the scale, the product.
_REQUANTISATION_ERROR = 4 * 2.0**-24


def number_limits(array: Array) -> Any:
    describe: Any = np.iinfo if array.dtype.kind in "iu" else ml_dtypes.finfo
    return describe(array.dtype)


def _close(actual: Array, expected: Array, rtol: float, atol: float) -> bool:
    if actual.shape != expected.shape:
        return False
    # Uninitialised output can hold signalling NaNs.
    with np.errstate(invalid="ignore"):
        a, e = actual.astype(np.float64), expected.astype(np.float64)
    return bool(np.isclose(a, e, rtol, atol, equal_nan=True).all())


def matches_reference(case: Case, data: DataSet, outputs: list[Array]) -> bool:
    return all(
        y.dtype == expected.dtype and _close(y, expected, case.rtol, case.atol)
        for y, expected in zip(outputs, data.reference, strict=True)
    )


@dataclass(frozen=True)
class Reading:
    """The answer that one reading of the text gives for one data set."""

    case: Case
    data: DataSet
    axes: list[Axis]
    value: Array

    @staticmethod
    def of(case: Case, data: DataSet, axes: list[Axis] | None = None) -> "Reading":
        axes = axes or standard.geometry(case.operator, case.attributes, data)
        with np.errstate(invalid="ignore", divide="ignore"):
            value = standard.evaluate(case.operator, case.attributes, data, axes)
        return Reading(case, data, axes, value)

    def permits(self, outputs: list[Array]) -> bool:
        """Judges a runtime, within the case's tolerance."""
        return self.permits_values(outputs[0]) and bool(self.right_indices(outputs).all())

    def permits_values(self, y: Array) -> bool:
        if self.case.operator == "QLinearConv":
            return self.permits_quantised(y, _REQUANTISATION_ERROR * np.abs(self.value))
        return _close(y, self._rounded(), self.case.rtol, self.case.atol)

    def right_indices(self, outputs: list[Array]) -> Array:
        if len(outputs) < 2:
            return np.ones((), bool)
        order = self.case.attributes.get("storage_order", 0)
        return standard.indices_of_maxima(self.data.operand(0), outputs[1], order, self.axes)

    def confirms_reference(self) -> bool:
        """Judges the reference far more tightly than by the tolerance that it sets itself."""
        y = self.data.reference[0]
        if self.case.operator == "QLinearConv":
            return self.permits_quantised(y, 1e-14 * np.abs(self.value))
        if self.case.rtol == self.case.atol == 0:
            return self.permits(self.data.reference)
        # One rounding to the output type, plus the noise of fp64 sums that cancel.
        limits = number_limits(y)
        noise = 1e-12 * float(np.abs(self.value[np.isfinite(self.value)]).max(initial=0))
        half_step = float(limits.smallest_subnormal) / 2
        return _close(y, self.value, float(limits.eps) / 2, half_step + noise)

    def _rounded(self) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.value.astype(self.data.reference[0].dtype)

    def permits_quantised(self, y: Array, error: Array) -> bool:
        """QLinearConv names no rounding rule, so within `error` of a tie both sides are right."""
        zero_point = self.data.operand(7)
        if y.shape != self.value.shape or y.dtype != zero_point.dtype:
            return False
        limits = np.iinfo(zero_point.dtype)
        reach = 0.5 + error
        low = np.clip(np.ceil(self.value - reach) + zero_point, limits.min, limits.max)
        high = np.clip(np.floor(self.value + reach) + zero_point, limits.min, limits.max)
        return bool(((low <= y) & (y <= high)).all())
