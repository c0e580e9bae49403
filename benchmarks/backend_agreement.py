"""Compare the final scores of the PyTorch back end and the int8 back end.

Usage: python -m benchmarks.backend_agreement [cuda|mps|cpu [accurate|fast [MAX_LENGTH]]]

PyTorch runs in fp16 on a GPU, and in fp32 on the CPU. An installed atlas is ignored.
"""

import os
import sys
from unittest.mock import patch

import numpy as np

import foldsense
from benchmarks.reporting import print_table
from benchmarks.samples import shuffle_proteins
from foldsense.evidence.atlas import Atlas
from foldsense.numerics.metrics import compute_spearman

PROTEIN_COUNT = 30


def scan_proteins(names, model_type, device, backend_name):
    with (
        patch.dict(os.environ, FOLDSENSE_BACKEND=backend_name),
        patch.object(Atlas, "read_codes", return_value={}),
    ):
        return foldsense.scan(names, model=model_type, device=device)


def print_agreement(first_scan, second_scan):
    """Print how much the scores and the calls of two scans of the same proteins differ."""
    table = first_scan.join(second_scan, on=["protein", "variant"]).filter(status="ok")
    proteins = table.partition_by("protein")
    *correlations, pooled_correlation = (
        compute_spearman(rows["score"].to_numpy(), rows["score_right"].to_numpy())
        for rows in [*proteins, table]
    )
    difference = (table["score"] - table["score_right"]).abs()
    rows = [
        ("Spearman, pooled", f"{pooled_correlation:.4f}"),
        ("Spearman, minimum of the proteins", f"{np.min(correlations):.4f}"),
        ("Score difference, mean", f"{difference.mean():.4f}"),
        ("Score difference, 99th percentile", f"{difference.quantile(0.99):.4f}"),
        ("Score difference, maximum", f"{difference.max():.4f}"),
    ]
    for column in ("acmg", "call"):
        is_changed = table[column].ne_missing(table[f"{column}_right"])
        rows.append((f"Changed `{column}`", f"{is_changed.sum():,} ({is_changed.mean():.1%})"))
    title = f"{len(proteins)} proteins, {len(table):,} substitutions"
    print_table(title, ["Metric", "Value"], rows)


def main(device="cuda", model_type="accurate", max_length=600):
    names = [protein.id for protein in shuffle_proteins(14, 50, int(max_length))[:PROTEIN_COUNT]]
    print_agreement(
        scan_proteins(names, model_type, device, "torch"),
        scan_proteins(names, model_type, "cpu", ""),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
