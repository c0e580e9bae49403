"""Compare the human domain table's embedded calls with those of `classify --live`."""

import polars as pl

import foldsense
from benchmarks.samples import shuffle_proteins

PROTEIN_COUNT, MAX_LENGTH = 50, 600


def main():
    names = [protein.id for protein in shuffle_proteins(17, 50, MAX_LENGTH)[:PROTEIN_COUNT]]
    stored, live = (
        foldsense.classify(names, live=live).filter(level="superfamily", method="embedding")
        for live in (False, True)
    )
    overlap = pl.min_horizontal("end", "end_right") - pl.max_horizontal("start", "start_right")
    shorter_length = pl.min_horizontal(
        pl.col("end") - pl.col("start"), pl.col("end_right") - pl.col("start_right")
    )
    pairs = stored.join(live, on="sequence").filter(2 * overlap >= shorter_length)
    agreeing_count = (pairs["sccs"] == pairs["sccs_right"]).sum()
    print(f"Embedded calls: {len(stored)} in the table, and {len(live)} by `accurate`")
    print(f"{len(pairs)} pairs overlap, of which {agreeing_count} have the same superfamily")


if __name__ == "__main__":
    main()
