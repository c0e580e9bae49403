from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldsense.homology.kmer_index import KmerIndex
from foldsense.homology.mmseqs import cluster_sequences
from foldsense.homology.nearest import find_better_matching_protein, find_nearest_human
from foldsense.runtime import Runtime
from tests.structure_files import get_human_protein


@pytest.mark.needs("mmseqs")
def test_clusters_join_families_and_copies():
    sequences = [
        get_human_protein(gene).sequence for gene in ("HRAS", "HBB", "RAP1A", "HBA1", "PTEN")
    ]
    assert cluster_sequences([*sequences, "MKV", "MKV"], Runtime(1)).tolist() == [
        0,
        1,
        0,
        1,
        2,
        3,
        3,
    ]


def test_the_nearest_human_protein_comes_first():
    matches = find_nearest_human("MHHHHHHGS" + get_human_protein("NRAS").sequence[:166])
    assert matches[0].protein.gene == "NRAS"
    assert {"HRAS", "KRAS"} <= {match.protein.gene for match in matches}
    assert find_nearest_human(get_human_protein("NRAS").sequence[::-1]) == []


def test_a_larger_human_fusion_partner_does_not_take_the_chain():
    fusion = get_human_protein("PTEN").sequence + get_human_protein("HRAS").sequence[:166]
    assert find_better_matching_protein(fusion, get_human_protein("HRAS")) is None
    assert find_better_matching_protein(fusion, get_human_protein("KRAS")).gene == "HRAS"


@given(st.lists(st.text("ACDX", max_size=40), min_size=1, max_size=8), st.text("ACDX", max_size=60))
def test_an_index_of_one_querys_kmers_gives_the_complete_indexs_candidates(sequences, query):
    sequences = [*sequences, query[2:], query[:-7]]
    with patch("foldsense.homology.kmer_index._BLOCK_LENGTH", 16):
        actual = KmerIndex(sequences, only_query=query).find_candidates(query)
    assert actual.tolist() == KmerIndex(sequences).find_candidates(query).tolist()
