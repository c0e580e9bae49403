import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldsense.evidence.alignment_summary import AlignmentSummary
from foldsense.evidence.conservation import summarize_profile
from foldsense.evidence.go import Ontology
from foldsense.evidence.profile import build_profile
from foldsense.proteins.alphabet import AMINO_ACIDS, encode_sequence
from foldsense.proteins.protein import Protein
from recipes.mammal_alignments import read_multiz_alignments, read_protein_alignments
from tests.structure_files import get_conservation, get_human_protein


def build_rows(*sequences):
    return [np.array([encode_sequence(sequence) for sequence in sequences])]


@given(st.lists(st.integers(1, 40), min_size=1, max_size=4), st.integers(0, 99))
def test_any_rows_of_packed_summaries_decode_to_the_original(lengths, seed):
    rng, size = np.random.default_rng(seed), sum(lengths)
    values = rng.integers(256, size=(size, 20)) * (rng.random((size, 20)) < rng.random())
    arrays = values, rng.integers(256, size=size), rng.integers(16, size=size)
    summary = AlignmentSummary(*(array.astype(np.uint8) for array in arrays))
    parts = np.split(np.arange(size), np.cumsum(lengths)[:-1])
    rows = np.flatnonzero(rng.random(size) < 0.5)
    decoded = AlignmentSummary.unpack([summary.take(part).pack() for part in parts], rows)
    for actual, expected in zip(vars(decoded).values(), arrays, strict=True):
        assert np.array_equal(actual, expected[rows])


def test_an_amino_acid_that_is_very_rare_in_a_deep_alignment_counts_as_unseen():
    sequence, cysteine = "AYKLMNPQRS", AMINO_ACIDS.index("C")

    def get_cysteine_value(other_row_count):
        rows = build_rows(*["ACKLMNPQRS"] * 2, *["GYKLMNPQRS"] * other_row_count)
        return summarize_profile(build_profile(sequence, rows), sequence).values[1, cysteine]

    assert get_cysteine_value(100) > 0
    assert get_cysteine_value(3666) == 0


def test_quantised_frequencies_are_near_the_true_ones():
    rows = build_rows(*["AFKLMNPQRS"] * 30, *["AWKLMNPQRS"] * 10, *["GYKLMNPQRS"] * 59)
    profile = build_profile("AYKLMNPQRS", rows)
    conservation = get_conservation(Protein("x", "AYKLMNPQRS"), profile)
    assert conservation.homolog_frequencies == pytest.approx(profile.frequencies, abs=0.1)
    assert conservation.homolog_depth == pytest.approx(99, rel=0.3)


def test_an_isoform_keeps_the_conservation_of_the_residues_that_it_shares():
    protein = get_human_protein("TP53")
    isoform = Protein("x", "MWWHW" + protein.sequence[132:], "TP53", protein.accession)
    expected, actual = get_conservation(protein), get_conservation(isoform)
    assert expected.mammal_counts[174, AMINO_ACIDS.index("R")] > 50
    assert np.array_equal(actual.mammal_counts[5:], expected.mammal_counts[132:])
    assert np.array_equal(actual.closeness[5:], expected.closeness[132:])
    assert not actual.homologs.covered[:4].any() and not actual.mammals.depth[:4].any()


def test_both_formats_of_mammal_alignment_give_the_same_counts(tmp_path):
    protein = get_human_protein("B2M")
    sequence = protein.sequence
    mouse, chimpanzee = sequence[:40] + "W-" + sequence[42:], sequence
    (tmp_path / "whole.txt").write_text(
        f"#panTro5 mm10\n>{protein.id}\n{'.' * len(sequence)}\n"
        f"{'.' * 40}W-{'.' * (len(sequence) - 42)}\n"
    )
    species = {"hg38": sequence, "panTro4": chimpanzee, "mm10": mouse, "galGal4": "A" * len(mouse)}
    (tmp_path / "exons.fa").write_text(
        "".join(
            f">NM_004048.4_{name}_{number}_2 0 0 0 chr15:1-2+\n{(letters + 'Z')[exon]}\n"
            for number, exon in enumerate([slice(22), slice(22, None)], 1)
            for name, letters in species.items()
        )
    )
    ((_, expected),) = read_protein_alignments(tmp_path / "whole.txt", {protein.id: sequence})
    ((accession, actual),) = read_multiz_alignments(tmp_path / "exons.fa", ["panTro5", "mm10"])
    assert (accession, actual.pack()) == (protein.id, expected.pack())
    assert list(actual.depth[39:43]) == [2, 2, 1, 2]
    assert actual.values.sum() == actual.values[40, AMINO_ACIDS.index("W")] == 1


def test_the_packaged_propagated_go_terms_match_the_packaged_annotations():
    ontology, accessions = (
        Ontology(),
        [get_human_protein(gene).id for gene in ("TP53", "INS", "TTN")],
    )
    for accession, terms in zip(accessions, ontology.load_terms(accessions), strict=True):
        assert len(terms) > 50
        assert np.array_equal(terms, ontology.propagate_annotations(accession))
