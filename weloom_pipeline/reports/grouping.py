"""Cut a sequence into groups whose edges stay put when items are added anywhere else."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Keeps times before 1970 positive, so that their binary digits order them.
_OFFSET = 1 << 40


def stable_groups(keys: Sequence[NDArray[Any]], weights: NDArray[Any], limit: float) -> list[slice]:
    """Spans that weigh at most `limit`, or hold one item.

    A span that is too heavy is cut where its key passes the roundest binary number, a place that depends on no
    item outside it. Each of `keys` ascends; a later one is used only where the earlier is the same throughout.
    Neighbours that fit together are joined again, which keeps groups from being needlessly small.
    """
    totals = np.concatenate([[0], np.cumsum(weights)])

    def cut(start: int, end: int) -> list[slice]:
        if end - start == 1 or totals[end] - totals[start] <= limit:
            return [slice(start, end)]
        middle = start + (1 << (end - start - 1).bit_length() - 1)
        for key in keys:
            low, high = int(key[start]) + _OFFSET, int(key[end - 1]) + _OFFSET
            if low != high:
                same = (low ^ high).bit_length() - 1
                middle = start + int(key[start:end].searchsorted((high >> same << same) - _OFFSET))
                break
        left, right = cut(start, middle), cut(middle, end)
        if totals[right[0].stop] - totals[left[-1].start] <= limit:
            right[0] = slice(left.pop().start, right[0].stop)
        return left + right

    return cut(0, len(weights)) if len(weights) else []
