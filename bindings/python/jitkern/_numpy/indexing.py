"""x[index], with slices, integers, None, ... and at most one array of integers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from jitkern._apply import apply, is_value
from jitkern._numpy import dtypes, views

if TYPE_CHECKING:
    from jitkern._value import Value


def getitem(x: Value, index: Any) -> Value:
    written = [_normalize(part) for part in (index if isinstance(index, tuple) else [index])]
    if sum(map(_is_array, written)) > 1:
        raise TypeError("an index may hold one array; flatten the axes and compute one index")
    result, axis = x._viewed_as(x), 0
    for part in _without_ellipsis(written, x.ndim):
        if part is None:
            result = views.expand_dims(result, axis)
            axis += 1
        elif isinstance(part, slice):
            if part != slice(None):
                result = views.slice_axis(result, axis, part)
            axis += 1
        elif isinstance(part, int):
            result = _pick(result, axis, part)
        else:
            result = apply("gather", (result, part), {"axis": axis})._standing_for(x.dtype)
            gathered = range(axis, axis + part.ndim)
            axis += part.ndim
    if _arrays_go_first(written):
        return views.moveaxis(result, gathered, range(len(gathered)))
    return result


def _normalize(part: Any) -> Any:
    if part is None or part is Ellipsis or isinstance(part, slice):
        return part
    if isinstance(part, list) and not part:
        return np.zeros(0, np.int64)
    places: Any = part if is_value(part) else np.asarray(dtypes.as_operand(part))
    if places.dtype == np.bool_:
        raise TypeError("a mask cannot be an index; write np.where(mask, x, 0)")
    if places.dtype.kind not in "iu":
        raise TypeError(f"an index must be of integers, not {places.dtype}; convert it with astype")
    if is_value(places):
        return places
    return int(places) if places.ndim == 0 else places.astype(np.int64)


def _is_array(part: Any) -> bool:
    return is_value(part) or isinstance(part, np.ndarray)


def _without_ellipsis(parts: list[Any], ndim: int) -> list[Any]:
    gaps = [place for place, part in enumerate(parts) if part is Ellipsis]
    named = sum(part is not None for part in parts) - len(gaps)
    if len(gaps) > 1 or named > ndim:
        raise IndexError(f"too many indices for a value of {ndim} axes")
    if not gaps:
        return parts
    return [*parts[: gaps[0]], *[slice(None)] * (ndim - named), *parts[gaps[0] + 1 :]]


def _pick(x: Value, axis: int, place: int) -> Value:
    size = x.shape[axis]
    if not -size <= place < size:
        raise IndexError(f"index {place} is outside an axis of size {size}")
    return views.squeeze(views.slice_axis(x, axis, slice(place, place + 1 or None)), axis)


def _arrays_go_first(parts: list[Any]) -> bool:
    """NumPy's rule for where something else stands between an array and an integer."""
    places = [i for i, part in enumerate(parts) if isinstance(part, int) or _is_array(part)]
    return any(map(_is_array, parts)) and places[-1] - places[0] >= len(places)
