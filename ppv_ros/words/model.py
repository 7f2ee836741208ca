"""Everything learnt about one front end. Each map carries a copy, so that it outlives defaults."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from ppv_ros.arrays import Array
from ppv_ros.errors import InputError
from ppv_ros.features.bursts import BurstKernel
from ppv_ros.features.features import Features, FrontEnd
from ppv_ros.features.front_ends import FRONT_ENDS
from ppv_ros.words.geometry import GeometricDictionary
from ppv_ros.words.vocabulary import BRANCHES, DIMENSIONS, SIGNATURE_BITS, WORDS, Vocabulary

MODELS = Path(__file__).parent / "models"


@dataclass(frozen=True, eq=False)
class Model:
    features: str  # the front end's name
    vocabulary: Vocabulary
    geometry: GeometricDictionary
    word_reach: float  # the excess squared distance within which 99% of re-observed words lie
    bursts: BurstKernel

    @property
    def front_end(self) -> FrontEnd:
        return FRONT_ENDS[self.features]

    def embed(self, features: Features) -> Features:
        return features._replace(descriptors=self.vocabulary.embed(features.descriptors))

    def same_as(self, other: Model) -> bool:
        theirs = other.arrays()
        return all(np.array_equal(array, theirs[name]) for name, array in self.arrays().items())

    def arrays(self) -> dict[str, Array]:
        vocabulary = {f.name: getattr(self.vocabulary, f.name) for f in fields(Vocabulary)}
        return {
            **{name: np.ascontiguousarray(array, np.float16) for name, array in vocabulary.items()},
            "boundaries": self.geometry.boundaries,
            "reach": self.geometry.reach,
            "kernels": np.array([self.word_reach, *self.bursts], np.float32),
        }

    @classmethod
    def from_arrays(cls, features: str, arrays: Mapping[str, Array]) -> Model:
        front_end = FRONT_ENDS[features]
        shapes = {
            "projection": (front_end.descriptor_length, DIMENSIONS),
            "offset": (DIMENSIONS,),
            "planes": (DIMENSIONS, SIGNATURE_BITS),
            "branches": (BRANCHES, DIMENSIONS),
            "centres": (WORDS, DIMENSIONS),
            "boundaries": (4, max(front_end.divisions) - 1),
            "reach": (4,),
            "kernels": (3,),
        }
        for name, shape in shapes.items():
            array = arrays.get(name, np.empty(0))
            if array.shape != shape or array.dtype.kind != "f" or not np.isfinite(array).all():
                raise InputError(f"its vocabulary's {name} table is malformed")
        table = {name: arrays[name].astype(np.float32) for name in shapes}
        if table["kernels"].min() <= 0 or table["reach"].min() < 0:
            raise InputError("its vocabulary's kernels are malformed")
        word_reach, midpoint, slope = table["kernels"].tolist()
        return cls(
            features,
            Vocabulary(*(table[f.name] for f in fields(Vocabulary))),
            GeometricDictionary(front_end.divisions, table["boundaries"], table["reach"]),
            word_reach,
            BurstKernel(midpoint, slope),
        )


@cache
def default_model(features: str) -> Model:
    return Model.from_arrays(features, load_file(MODELS / f"{features}.safetensors"))
