from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.svm import SVC

import foldsense
from foldsense.errors import InputError
from foldsense.numerics.metrics import compute_auc
from foldsense.predictors.base import LabelledVariants
from foldsense.predictors.svm.features import collect_inputs, count_window_residues
from foldsense.predictors.svm.model import compute_go_inputs
from foldsense.predictors.svm.predictor import SvmPredictor
from foldsense.predictors.svm.rbf_svm import RbfSvm
from foldsense.predictors.svm.training import collect_examples, cross_validate_svm, train_svm
from foldsense.proteins.alphabet import AMINO_ACIDS
from foldsense.proteins.protein import Protein
from foldsense.proteins.variants import Variants
from foldsense.runtime import Runtime
from foldsense.storage.models import open_model, save_model
from tests.structure_files import (
    UROKINASE,
    build_all_variants,
    build_evidence,
    build_variants,
    extract_chain,
    get_human_protein,
    write_pdb,
)

DATA = Path(__file__).parent.parent / "data"


@pytest.fixture(scope="module")
def msa(tmp_path_factory):
    """Urokinase's protease domain, with synthetic homologues that conserve every cysteine."""
    query, rng = get_human_protein("PLAU").sequence[170:], np.random.default_rng(0)
    rows = [
        "".join(
            residue if residue == "C" or rng.random() < 0.6 else rng.choice(list("ADEKST"))
            for residue in query
        )
        for _ in range(60)
    ]
    path = tmp_path_factory.mktemp("msa") / "plau.a3m"
    path.write_text("".join(f">s\n{row}\n" for row in [query, *rows]))
    return path


@pytest.fixture(scope="module")
def labelled():
    """Synthetic labels: a substitution is pathogenic where the residue is buried."""
    scan = build_all_variants(get_human_protein("PLAU"))
    rsa = build_evidence(structure=UROKINASE).get_environment(scan.protein, scan.index).rsa
    rows = np.flatnonzero(~np.isnan(rsa))[::13]
    group = Variants(scan.protein, scan.index[rows], scan.mutant[rows])
    cluster = group.index // 20
    return LabelledVariants([group], (rsa[rows] < 15).astype(np.intp), cluster, cluster % 2)


def score_packaged(model_type, provider, *changes, protein=None):
    predictor = SvmPredictor(open_model(model_type, "predictor"))
    return predictor.score(
        [build_variants(protein or get_human_protein("PLAU"), *changes)], provider
    )


@pytest.mark.parametrize(("model_type", "input_count"), [("svm-3d", 48), ("svm-seq", 47)])
def test_the_input_vector_is_the_papers(msa, model_type, input_count):
    provider = build_evidence(structure=UROKINASE, msa=msa)
    inputs = collect_inputs(
        model_type, [build_variants(get_human_protein("PLAU"), "C209S")], provider
    )
    (vector,) = inputs.build_features(np.zeros((1, 2)))
    assert len(vector) == input_count
    assert {AMINO_ACIDS[i]: vector[i] for i in np.flatnonzero(vector[:20])} == {"C": -1, "S": 1}


def test_the_window_has_nine_residues_per_side_and_stops_at_the_termini():
    counts = count_window_residues("D" + "A" * 9 + "W" + "C" * 9 + "E", np.array([10, 0]))
    assert counts[:, :2].tolist() == [[9, 9], [9, 0]]
    assert counts.sum(axis=1).tolist() == [18, 9]


def test_only_neutral_variants_are_reversed(msa, labelled):
    real = collect_examples("svm-3d", labelled, build_evidence(structure=UROKINASE, msa=msa))
    added = real.append_reversed().select_rows(np.s_[len(real.label) :])
    neutral = real.select_rows(real.label == 0)
    assert not added.label.any() and np.array_equal(added.cluster, neutral.cluster)
    assert np.array_equal(added.inputs.mutant, neutral.inputs.wild_type)
    assert np.array_equal(added.inputs.profile[:, 1], neutral.inputs.profile[:, 0])


def test_the_stored_svm_reproduces_libsvms_decisions():
    points = np.random.default_rng(0).uniform(-1, 1, (1200, 6))
    svc = SVC(C=8, gamma=0.25).fit(points[:150], points[:150, 0] * points[:150, 1] > 0)
    vectors, ones = svc.support_vectors_ * 0.5, np.ones(6)
    svm = RbfSvm(-ones, ones, vectors, svc.dual_coef_[0], 0.25, svc.intercept_[0], 2, -1)
    expected = 1 / (1 + np.exp(1 - 2 * svc.decision_function(points)))
    assert svm.predict_probability(points) == pytest.approx(expected)


def test_a_saved_model_learns_from_the_structure_what_the_sequence_cannot(msa, labelled, tmp_path):
    provider, aucs = build_evidence(structure=UROKINASE, msa=msa), {}
    training, test = labelled.take(labelled.fold == 0), labelled.take(labelled.fold == 1)
    for model_type in ("svm-3d", "svm-seq"):
        save_model(train_svm(model_type, training, provider, Runtime(1)), tmp_path / model_type)
        predictor = SvmPredictor(open_model(tmp_path / model_type, "predictor"))
        scores = predictor.score(test.groups, provider)["score"]
        aucs[model_type] = compute_auc(test.label, scores.to_numpy())
        out_of_fold = cross_validate_svm(model_type, labelled, provider, Runtime(1))
        assert out_of_fold.filter(labelled.fold == 1)["score"].equals(scores)
    assert aucs["svm-3d"] > max(0.8, aucs["svm-seq"] + 0.05)


def test_training_names_the_missing_input(msa, labelled):
    with pytest.raises(InputError, match="--structure"):
        train_svm("svm-3d", labelled, build_evidence(msa=msa), Runtime(1))
    mutant_chain = build_evidence(msa=msa, structure=UROKINASE)
    for model_type in ("svm-3d", "svm-seq"):
        with pytest.raises(InputError, match="no labelled variant"):
            train_svm(model_type, labelled, mutant_chain, Runtime(1), paper_recipe=True)


def test_a_row_names_the_missing_input_and_the_option_that_supplies_it(msa):
    unnamed = Protein("mine", get_human_protein("PLAU").sequence)
    row = score_packaged("svm-3d", build_evidence(), "C209S", protein=unnamed).row(0, named=True)
    assert (row["status"], row["score"]) == ("needs_structure", None)
    assert all(option in row["reason"] for option in ("--structure", "--msa", "--homologs"))
    rows = score_packaged("svm-3d", build_evidence(structure=UROKINASE, msa=msa), "K178A", "C209S")
    assert rows["status"].to_list() == ["needs_structure", "ok"]
    rows = score_packaged("svm-seq", build_evidence(msa=msa), "C31S", "K178A", protein=unnamed)
    assert rows["status"].to_list() == ["needs_profile", "ok"]
    assert rows["flags"][1] == "no_go_terms" and "--go" in rows["reason"][1]


def test_the_packaged_model_scores_a_complex_as_its_cut_out_chain(msa, tmp_path):
    in_complex, alone = (
        score_packaged("svm-3d", build_evidence(structure=path, msa=msa), "C209S", "H224A", "R201K")
        for path in (UROKINASE, write_pdb(extract_chain(), tmp_path / "alone.pdb"))
    )
    assert in_complex.equals(alone)
    assert alone["call"][[0, 2]].to_list() == ["pathogenic", "benign"]
    assert alone["reliability"].to_list() == [round(20 * abs(s - 0.5)) for s in alone["score"]]


def test_a_human_protein_needs_no_alignment():
    rows = foldsense.predict(["TP53:R175H", "TP53:P72R"], model="svm-seq")
    assert rows["call"].to_list() == ["pathogenic", "benign"]
    assert rows["score"].to_list() == pytest.approx([0.9091, 0.2822], abs=1e-3)
    row = foldsense.predict("PLAU:C209S", model="svm-3d", structure=UROKINASE).row(0, named=True)
    assert row["score"] == pytest.approx(0.8637, abs=1e-3)


def test_a_deeper_alignment_replaces_the_packaged_homologues(tmp_path):
    sequence = get_human_protein("INS").sequence
    mutated = sequence[:95] + "W" + sequence[96:]
    (tmp_path / "ins.a3m").write_text(f">query\n{sequence}\n" + f">s\n{mutated}\n" * 400)
    packaged, aligned = (
        foldsense.predict("INS:C96W", model="svm-seq", msa=msa).row(0, named=True)
        for msa in (None, tmp_path / "ins.a3m")
    )
    assert packaged["mutant_frequency"] == 0 and aligned["mutant_frequency"] > 0.7
    assert aligned["score"] < packaged["score"]


def test_the_profile_inputs_of_an_alignment_match_a_worked_example(tmp_path):
    (tmp_path / "four.a3m").write_text(
        ">query\nAAAAAAAAAACCCCCCCCCC\n>1\nCAAAAAAAAACCCCCCCCCC\n"
        ">2\nCAAAAAAAAACCCCCCCCCA\n>3\n-AAAAAAAAACCCCCCCCCC\n"
    )
    group = build_variants(Protein("query", "A" * 10 + "C" * 10), "A1C")
    provider = build_evidence(msa=tmp_path / "four.a3m")
    (profile,) = collect_inputs("svm-seq", [group], provider, profile_source="alignment").profile
    conservation_index = np.hypot(1 / 3 - 38 / 79, 2 / 3 - 41 / 79)
    assert profile == pytest.approx([1 / 3, 2 / 3, 4, 3, conservation_index])


def test_the_go_input_does_not_grow_with_the_number_of_terms():
    term_count = np.array([10, 1000, 0])
    inputs = compute_go_inputs(term_count, 0.5 * term_count, median_term_count=100)
    assert inputs[:, 1].tolist() == [0.5, 0.5, 0]
    assert np.expm1(inputs[:, 0]) == pytest.approx([10, 1000, 100])


def test_evaluating_svm_3d_gives_the_papers_tables(labelled):
    (group,) = labelled.groups
    changes = zip(group.wild_type, group.index + 1, group.mutant, strict=True)
    names = [
        f"PLAU:{AMINO_ACIDS[old]}{position}{AMINO_ACIDS[new]}" for old, position, new in changes
    ]
    labels = pl.DataFrame({"variant": [*names, "PLAU:C31S"], "label": [*labelled.label, 1]})
    result = foldsense.evaluate_predictor(labels, model="svm-3d", structure=UROKINASE)
    assert result.tables["method"].to_list() == ["svm-3d", "svm-seq", "svm-3d", "svm-3d", "svm-seq"]
    sequence_scores = foldsense.predict(names, model="svm-seq")["score"].to_numpy()
    expected = compute_auc(labelled.label, sequence_scores)
    assert result.tables["AUC"][1] == pytest.approx(expected, abs=1e-4)


def test_a_model_of_release_0_1_0_gives_its_recorded_answers():
    expected = pl.read_csv(DATA / "release_0_1_0" / "svm_answers.tsv", separator="\t")
    actual = foldsense.predict(
        expected["input"].to_list(),
        model=DATA / "release_0_1_0" / "svm",
        msa=DATA / "cases" / "kras.a3m",
    )
    assert actual.select(expected.columns).equals(expected)
