"""Run ESM-2 on the human reference once, and store its residue codes.

The forward pass writes finely quantised shards into WORK, and a rerun resumes at the first missing
shard. Those are then quantised to `--bytes` per residue, which fixes the final encoder. The default
predictor's atlas replaces the packaged one, and the other type's goes into the data directory.
"""

import shutil
from collections import defaultdict

import numpy as np

from foldsense.datasets.reference import load_reference
from foldsense.defaults import DEFAULT_PREDICTOR
from foldsense.esm.residues import ResidueCache
from foldsense.esm.specs import MODEL_SPECS
from foldsense.esm.tiles import split_into_tiles
from foldsense.evidence.atlas import PACKAGED_ATLASES, Atlas, compute_sequence_key
from foldsense.evidence.residue_encoder import ResidueEncoder
from foldsense.proteins.alphabet import encode_sequence
from foldsense.runtime import Runtime, log
from recipes.directories import MODEL_TYPE_ARGUMENT, parse_arguments
from recipes.encoder_files import get_encoder_path, get_fine_encoder_path
from recipes.quantizer_fitting import fit_quantizer

BYTES_PER_RESIDUE = 4.0
SAMPLE_SIZE = 300_000


def list_shards():
    """Return the distinct reference sequences of each shard."""
    shards = defaultdict(list)
    for sequence in dict.fromkeys(load_reference().get_sequences()):
        shards[compute_sequence_key(sequence)[0]].append(sequence)
    return dict(sorted(shards.items()))


def build_fine_atlas(directories, model_type):
    """Return the fine encoder and its atlas, running ESM-2 for the shards that are missing."""
    encoder = ResidueEncoder(get_fine_encoder_path(directories, model_type).read_bytes())
    atlas = Atlas(directories.work / "atlas" / encoder.checksum)
    cache = ResidueCache(MODEL_SPECS[model_type].checkpoint, encoder.build_reducer(), Runtime())
    shards = [
        sequences
        for name, sequences in list_shards().items()
        if not atlas.get_shard_path(name).exists()
    ]
    results = cache.compute(
        [
            tile.extract_sequence(sequence)
            for sequences in shards
            for sequence in sequences
            for tile in split_into_tiles(len(sequence))
        ]
    )
    for index, sequences in enumerate(shards, 1):
        codes = {
            sequence: np.concatenate(
                [next(results)[1][tile.owned] for tile in split_into_tiles(len(sequence))]
            )
            for sequence in sequences
        }
        atlas.write_shard(codes, compression_level=1)
        log.info("Wrote shard %d of %d", index, len(shards))
    return encoder, atlas


def read_values(encoder, atlas, sequences):
    """Return the decoded values and the residues of the concatenated `sequences`."""
    codes, residues = atlas.read_codes(sequences), encode_sequence("".join(sequences))
    values = encoder.quantizer.decode(np.concatenate([codes[s] for s in sequences]), residues)
    return values, residues


def fit_final_encoder(fine_encoder, fine_atlas, bytes_per_residue):
    """Return the same network with a quantiser that is fitted to the first shard."""
    values, residues = read_values(fine_encoder, fine_atlas, next(iter(list_shards().values())))
    rows = np.random.default_rng(0).permutation(len(values))[:SAMPLE_SIZE]
    quantizer = fit_quantizer(values[rows], residues[rows], bytes_per_residue)
    return ResidueEncoder.from_parts(fine_encoder.esm_layers, fine_encoder.network, quantizer)


def requantize_atlas(fine_encoder, fine_atlas, encoder, atlas, **write_options):
    for sequences in list_shards().values():
        codes = encoder.quantizer.encode(*read_values(fine_encoder, fine_atlas, sequences))
        parts = np.split(codes, np.cumsum([len(sequence) for sequence in sequences])[:-1])
        atlas.write_shard(dict(zip(sequences, parts, strict=True)), **write_options)


def main(directories, model_type, bytes_per_residue):
    fine_encoder, fine_atlas = build_fine_atlas(directories, model_type)
    encoder = fit_final_encoder(fine_encoder, fine_atlas, bytes_per_residue)
    get_encoder_path(directories, model_type).write_bytes(encoder.content)
    if model_type == DEFAULT_PREDICTOR:
        shutil.rmtree(PACKAGED_ATLASES, ignore_errors=True)
        (PACKAGED_ATLASES / encoder.checksum).mkdir(parents=True)
    requantize_atlas(fine_encoder, fine_atlas, encoder, Atlas.find(encoder.checksum))


if __name__ == "__main__":
    bytes_option = {"--bytes": {"type": float, "default": BYTES_PER_RESIDUE}}
    main(*parse_arguments(__doc__, model_type=MODEL_TYPE_ARGUMENT, **bytes_option))
