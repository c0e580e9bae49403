"""Many substitutions of one protein, as arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foldsense.proteins.alphabet import encode_sequence
from foldsense.proteins.protein import Protein


@dataclass(frozen=True)
class Variants:
    """Substitutions at 0-based `index`es, each to the amino acid `mutant` of `AMINO_ACIDS`.

    Every wild type is one of the 20.
    """

    protein: Protein
    index: NDArray[np.intp]
    mutant: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.index)

    @property
    def wild_type(self) -> NDArray[np.intp]:
        """The index in `AMINO_ACIDS` of each residue that is replaced."""
        return encode_sequence(self.protein.sequence)[self.index].astype(np.intp)
