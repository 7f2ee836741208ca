"""Images that a map holds already."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ppv_ros.arrays import Array
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.words.observations import Observations


class Copies:
    """Looks an image up among some keyframes, even if a budget has thinned either of them."""

    def __init__(self, atlas: Atlas, keyframes: Sequence[int]) -> None:
        each = [_hashes(atlas.view(keyframe)) for keyframe in keyframes]
        self._keyframes, self._sizes = keyframes, [len(hashes) for hashes in each]
        hashes = np.concatenate(each)
        order = np.argsort(hashes, kind="stable")
        self._hashes = hashes[order]
        self._owners = np.repeat(np.arange(len(each)), self._sizes)[order]

    def find(self, view: Observations) -> int | None:
        """The keyframe that has most of its signatures. Another exposure changes most of them."""
        hashes = _hashes(view)
        rows = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        shared = np.bincount(self._owners[rows[self._hashes[rows] == hashes]], minlength=1)
        best = int(shared.argmax())
        is_copy = 2 * shared[best] > min(self._sizes[best], len(hashes))
        return self._keyframes[best] if is_copy else None


def _hashes(view: Observations) -> Array:
    return np.unique(np.bitwise_xor.reduce(view.signatures, axis=1))
