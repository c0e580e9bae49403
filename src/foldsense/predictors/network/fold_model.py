"""The model of one fold: a network, its GO scores and its structure residual model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldsense.evidence.go import GoScore
from foldsense.predictors.network.features import FeatureBlock, Floats
from foldsense.predictors.network.structure_residual import (
    StructureFeatures,
    StructureResidualModel,
)

NETWORK_STEPS = ("sequence", "conservation", "go")
STEPS = (*NETWORK_STEPS, "structure")
"""The order in which evidence is added. A step's contribution is its change of the log-odds."""

_ROW_CHUNK_SIZE = 128
"""The hidden layer of this many variants fits the processor's second-level cache."""


@dataclass(frozen=True)
class InputWeights:
    """What a block of unscaled features adds to the hidden layer, where its evidence is known."""

    site: Floats
    variant: Floats
    bias: Floats


@dataclass(frozen=True)
class FoldModel:
    """A model that was fitted without one fold's homology clusters.

    It computes in float64, so that to four decimals a score does not depend on the other rows.
    """

    inputs: Sequence[InputWeights]
    """One for each of `NETWORK_STEPS`. The first includes the hidden layer's bias."""
    output_weight: Floats
    output_bias: Floats
    go_score: GoScore
    structure: StructureResidualModel

    def iterate_hidden_layers(
        self, blocks: Sequence[FeatureBlock]
    ) -> Iterator[tuple[slice, int, Floats]]:
        """Yield (rows, step, hidden layer) for each chunk of variants, after each of `blocks`.

        The next iteration overwrites the hidden layer.
        """
        site_terms = [
            block.site_features @ weights.site + weights.bias
            for block, weights in zip(blocks, self.inputs, strict=True)
        ]
        for start in range(0, len(blocks[0].site_index), _ROW_CHUNK_SIZE):
            rows = slice(start, start + _ROW_CHUNK_SIZE)
            total = None
            for step, (block, weights) in enumerate(zip(blocks, self.inputs, strict=True)):
                term = site_terms[step].take(block.site_index[rows], axis=0)
                if weights.variant.size:
                    term += block.variant_features[rows] @ weights.variant
                term[~block.is_known[rows]] = 0
                total = term.copy() if total is None else np.add(total, term, out=total)
                yield rows, step, np.maximum(total, 0, out=term)

    def compute_logits(
        self, blocks: Sequence[FeatureBlock], structure: StructureFeatures | None
    ) -> Floats:
        """Return the log-odds after each of `STEPS`: (variants, 4)."""
        logits = np.empty((len(blocks[0].site_index), len(STEPS)))
        for rows, step, hidden in self.iterate_hidden_layers(blocks):
            logits[rows, step:] = (hidden @ self.output_weight + self.output_bias)[:, None]
            if structure is not None and step == len(blocks) - 1:
                logits[rows, -1] += self.structure.compute_logit_change(
                    hidden, structure.take(rows)
                )
        return logits

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays under their stored keys, in float32."""
        arrays = {
            "output_weight": self.output_weight,
            "output_bias": self.output_bias,
            "structure_expectation": self.structure.expectation,
            "structure_weight": self.structure.weight,
        }
        for step, weights in zip(NETWORK_STEPS, self.inputs, strict=True):
            arrays[f"{step}_site_weight"] = weights.site
            arrays[f"{step}_variant_weight"] = weights.variant
            arrays[f"{step}_bias"] = weights.bias
        return {key: array.astype(np.float32) for key, array in arrays.items()} | (
            self.go_score.to_arrays()
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "FoldModel":
        """Undo `to_arrays`."""

        def read_arrays(prefix: str, *names: str) -> list[Floats]:
            return [arrays[f"{prefix}_{name}"].astype(np.float64) for name in names]

        inputs = [
            InputWeights(*read_arrays(step, "site_weight", "variant_weight", "bias"))
            for step in NETWORK_STEPS
        ]
        output_weight, output_bias = read_arrays("output", "weight", "bias")
        structure = StructureResidualModel(*read_arrays("structure", "expectation", "weight"))
        return cls(inputs, output_weight, output_bias, GoScore.from_arrays(arrays), structure)
