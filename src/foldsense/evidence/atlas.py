"""The atlas: precomputed residue codes, in shards of whole proteins, keyed by the sequence's hash.

A directory of shards is named after its encoder's checksum. The package holds the default model's.
"""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from foldsense.evidence.quantizer import Codes
from foldsense.storage.paths import PACKAGE_DATA, get_data_directory
from foldsense.storage.protein_table import read_protein_rows, write_protein_table

PACKAGED_ATLASES = PACKAGE_DATA / "atlas"


def compute_sequence_key(sequence: str) -> str:
    """Return 16 hexadecimal digits of the sequence's SHA-256. The first digit names its shard."""
    return hashlib.sha256(sequence.encode()).hexdigest()[:16]


class Atlas:
    """The shards in `directory`, which need not exist."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    @classmethod
    def find(cls, encoder_checksum: str) -> "Atlas":
        """Return the packaged atlas of an encoder, or else the one in the data directory."""
        packaged = PACKAGED_ATLASES / encoder_checksum
        own = get_data_directory() / "atlas" / encoder_checksum
        return cls(packaged if packaged.exists() else own)

    def get_shard_path(self, key: str) -> Path:
        """Return the path of the shard that holds `key`."""
        return self.directory / f"{key[0]}.parquet"

    def read_codes(self, sequences: Iterable[str]) -> dict[str, Codes]:
        """Return the codes of those `sequences` that the atlas holds."""
        by_key = {compute_sequence_key(sequence): sequence for sequence in sequences}
        paths = map(self.get_shard_path, sorted({key[0] for key in by_key}))
        rows = read_protein_rows([path for path in paths if path.exists()], by_key)
        return {
            by_key[key]: np.frombuffer(b"".join(row), np.uint8).reshape(len(row), -1).T
            for key, row in rows.items()
        }

    def write_shard(self, codes: Mapping[str, Codes], compression_level: int = 19) -> None:
        """Write the `codes` of all the sequences of one shard, with one column per code byte."""
        rows = {
            compute_sequence_key(sequence): tuple(column.tobytes() for column in array.T)
            for sequence, array in codes.items()
        }
        key, row = next(iter(rows.items()))
        columns = [f"byte{index}" for index in range(len(row))]
        write_protein_table(self.get_shard_path(key), rows, columns, compression_level)
