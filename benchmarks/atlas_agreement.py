"""Compare the default predictor's scores from the atlas with those from a live forward pass."""

from unittest.mock import patch

import foldsense
from benchmarks.backend_agreement import print_agreement
from benchmarks.samples import shuffle_proteins
from foldsense.evidence.atlas import Atlas

PROTEIN_COUNT = 50


def main():
    names = [protein.id for protein in shuffle_proteins(13)[:PROTEIN_COUNT]]
    stored = foldsense.scan(names)
    with patch.object(Atlas, "read_codes", return_value={}):
        print_agreement(stored, foldsense.scan(names))


if __name__ == "__main__":
    main()
