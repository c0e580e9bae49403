"""Part of an exome with `accurate`, which has no atlas, and the cost of larger jobs."""

import numpy as np

from benchmarks.peers import EsmCpp
from benchmarks.reporting import print_table
from benchmarks.timing import FOLDSENSE, measure_process, measure_seconds, use_data_directory
from foldsense.datasets.reference import load_reference
from foldsense.esm.engine import estimate_tile_cost
from foldsense.esm.specs import MODEL_SPECS
from foldsense.esm.tokens import MAX_TILE_LENGTH
from foldsense.evidence.residue_codes import select_tiles
from foldsense.predictors.network.features import SEQUENCE_REACH
from foldsense.runtime import Runtime
from recipes.directories import parse_arguments
from recipes.labels import KEY, build_variant_groups, read_merged_labels

EXOME_SIZE = 11_000
"""About one person's missense variants."""
MODEL_TYPE, TIMED_PROTEIN_COUNT = "accurate", 12


def sample_exome(data):
    """Return `EXOME_SIZE` of humsavar's polymorphisms, sorted by protein."""
    polymorphisms = read_merged_labels(data, ["humsavar"]).filter(label=0)
    return polymorphisms.sample(EXOME_SIZE, seed=0).select(KEY).sort(KEY)


def list_sites(variants):
    """Return each protein with the 0-based indices of its variants."""
    return [(group.protein, group.index) for group in build_variant_groups(variants)]


def compute_tile_lengths(sites):
    """Return the lengths of the distinct tiles that a run needs for `sites`."""
    tiles = {
        tile.extract_sequence(protein.sequence)
        for protein, index in sites
        for tile in select_tiles(len(protein.sequence), index, SEQUENCE_REACH)
    }
    return np.array([len(tile) for tile in tiles])


def split_proteins(sites):
    """Split whole proteins into the fewest segments that ESM-2 accepts, with no overlap."""
    return [
        "".join(segment)
        for protein, _ in sites
        for segment in np.array_split(
            list(protein.sequence), -(-len(protein.sequence) // MAX_TILE_LENGTH)
        )
    ]


def main(directories, includes_peer):
    exome, checkpoint = sample_exome(directories.data), MODEL_SPECS[MODEL_TYPE].checkpoint
    accessions = exome["accession"].unique().sort().sample(TIMED_PROTEIN_COUNT, seed=0)
    timed = exome.filter(exome["accession"].is_in(accessions.implode()))
    with use_data_directory() as home:
        timed.write_csv(home / "variants.csv")
        command = (*FOLDSENSE, "predict", home / "variants.csv", "--model", MODEL_TYPE)
        seconds, megabytes = measure_process(*command)
    lengths = compute_tile_lengths(list_sites(timed))
    print(f"{len(timed)} variants, {lengths.sum():,} residues: {seconds:.1f} s, {megabytes:,} MB")
    if includes_peer:
        peer, segments = EsmCpp(checkpoint), split_proteins(list_sites(timed))
        peer_seconds = measure_seconds(lambda: peer.run_sequentially(segments))
        print(f"esm-cpp, loaded, on {sum(map(len, segments)):,} residues: {peer_seconds:.1f} s")
        residue_count = sum(len(protein.sequence) for protein, _ in list_sites(exome))
        print(f"The exome's whole proteins: {residue_count:,} residues")

    minutes_per_cost = (
        seconds * Runtime().cores / 60 / estimate_tile_cost(checkpoint, lengths).sum()
    )
    proteome = [(protein, np.arange(len(protein.sequence))) for protein in load_reference()]
    rows = []
    for name, sites in (("Exome", list_sites(exome)), ("Proteome", proteome)):
        lengths = compute_tile_lengths(sites)
        core_minutes = minutes_per_cost * estimate_tile_cost(checkpoint, lengths).sum()
        minutes = (f"{core_minutes / core_count:.2f}" for core_count in (2, 64, 1000))
        rows.append((name, int(lengths.sum()), *minutes))
    print_table(f"{MODEL_TYPE}, in minutes", ["Job", "Residues", "2 cores", "64", "1,000"], rows)


if __name__ == "__main__":
    peer_argument = {"--peer": {"action": "store_true"}}
    main(*parse_arguments(__doc__, **peer_argument))
