import numpy as np
import pytest

from foldsense.errors import InputError, UsageError
from foldsense.evidence.go import GoScore, fit_go_score, read_terms
from foldsense.proteins.protein import Protein
from tests.structure_files import build_evidence, get_human_protein


def terms(*numbers):
    return np.array(numbers, dtype=np.int32)


def test_terms_gain_their_ancestors_once_by_is_a_and_part_of():
    assert read_terms("GO:0005515, go:0005488").tolist() == [3674, 5488, 5515]
    assert 5634 in read_terms(["GO:0005654"])  # The nucleoplasm is part of the nucleus.


def test_a_gene_has_its_packaged_terms_unless_others_are_given():
    proteins = [get_human_protein("TP53"), Protein("mine", "MKV")]
    packaged_terms, no_terms = build_evidence().load_go_terms(proteins)
    assert 3677 in packaged_terms  # DNA binding.
    assert not len(no_terms)
    assert build_evidence(go="GO:0005488").load_go_terms(proteins)[0].tolist() == [3674, 5488]


def test_a_file_of_terms_is_read_without_negated_annotations(tmp_path):
    (tmp_path / "a.gaf").write_text(
        "x\tP1\tg\tenables\tGO:0005488\nx\tP1\tg\tNOT|enables\tGO:0005515"
    )
    assert read_terms(str(tmp_path / "a.gaf")).tolist() == [3674, 5488]


def test_words_and_unknown_terms_are_refused():
    with pytest.raises(UsageError, match="takes terms like"):
        read_terms("GO:0005515,kinase")
    with pytest.raises(InputError, match="GO:9999999"):
        read_terms("GO:9999999")


def test_the_score_matches_a_worked_example():
    protein, label = np.array([0, 0, 0, 1, 1, 1]), np.array([1, 1, 1, 0, 0, 0])
    score, _ = fit_go_score([terms(1, 2), terms(2, 3)], protein, label, protein)
    stored = GoScore.from_arrays(score.to_arrays())
    assert stored.get_term_log_odds(terms(1, 2, 3, 4)).tolist() == [
        np.log2(4 / 1),
        0,
        np.log2(1 / 4),
        0,
    ]
    assert stored(terms(1, 2, 9)) == 2


def test_a_training_row_is_scored_as_if_its_cluster_were_a_test_set():
    random = np.random.default_rng(0)
    by_protein = [np.unique(random.integers(30, size=8)).astype(np.int32) for _ in range(12)]
    protein, label = random.integers(12, size=200), random.integers(2, size=200)
    _, held_out = fit_go_score(by_protein, protein, label, protein // 3)
    rest = protein // 3 != 0
    without, _ = fit_go_score(by_protein, protein[rest], label[rest], protein[rest] // 3)
    assert held_out[~rest] == pytest.approx(
        [without(by_protein[p]) for p in protein[~rest]], abs=1e-5
    )
