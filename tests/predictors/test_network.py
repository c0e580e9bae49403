import numpy as np
import polars as pl
import pytest

import foldsense
from foldsense import predict, scan
from foldsense.api.data import clear_cache
from foldsense.datasets.checkpoints import ESM2_35M
from foldsense.datasets.reference import load_reference
from foldsense.defaults import DEFAULT_PREDICTOR
from foldsense.esm.engine import Engine
from foldsense.esm.tiles import split_into_tiles
from foldsense.evidence.atlas import PACKAGED_ATLASES, Atlas
from foldsense.evidence.residue_codes import ResidueCodeProvider
from foldsense.predictors.network.batch import VariantBatch
from foldsense.predictors.network.fold_assignment import ALL_FOLDS, FoldAssignment
from foldsense.predictors.network.migration import migrate_predictor
from foldsense.predictors.network.model_files import ASSIGNMENT_FILE
from foldsense.predictors.network.training import load_packaged_encoder
from foldsense.proteins.protein import Protein
from foldsense.runtime import Runtime
from foldsense.storage.models import open_model
from tests.structure_files import DATA, UROKINASE, build_evidence, build_variants, get_human_protein
from tests.synthetic_data import GENES

HEN_LYSOZYME = (
    "KVFGRCELAAAMKRHGLDNYRGYSLGNWVCAAKFESNFNTQATNRNTDGSTDYGILQINSRWWCNDGRTPGSRNLCNIPCSALLSSDITASVNC"
    "AKKIVSDGNGMNAWVAWRNRCKGTDVQAWIRGCRL"
)
TAG = "MGSSHHHHHHSSGLVPRGSH"
MODEL_COLUMNS = ["score", "likelihood_ratio", "from_sequence", "from_conservation", "from_go"]


@pytest.fixture
def without_weights(tmp_path, monkeypatch):
    """An empty data directory, and a Hugging Face cache that has no checkpoint."""
    from huggingface_hub import constants

    monkeypatch.setenv("FOLDSENSE_HOME", str(tmp_path / "empty-home"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty-hub"))


def write_fasta(directory, header, sequence):
    (directory / "protein.fa").write_text(f">{header}\n{sequence}\n")
    return directory / "protein.fa"


@pytest.fixture
def transthyretin_atlas(without_weights):
    """A data directory whose only content is an atlas with the `accurate` codes of TTR."""
    stored = migrate_predictor(open_model("accurate", "predictor"))
    codes = np.load(DATA / "transthyretin_codes.npy")
    Atlas.find(stored.settings["encoder"]).write_shard({get_human_protein("TTR").sequence: codes})


def test_human_proteins_get_their_pinned_scores_without_weights(without_weights):
    rows = predict(["TP53:R175H", "TP53:P72R", "TTR:V50M", "TTN:T2W", "SELENON:G315S"])
    assert list(rows["score"]) == pytest.approx([0.8202, 0.1465, 0.7024, 0.5671, 0.76], abs=0.0002)


def test_accurate_gives_the_scores_of_release_0_1_0(transthyretin_atlas):
    rows = predict(["TTR:V50M", "TTR:G26S", "TTR:L75P"], model="accurate")
    assert list(rows["score"]) == pytest.approx([0.7459, 0.1079, 0.8299], abs=0.001)


def test_the_packaged_atlas_has_every_reference_protein_and_no_other_encoder():
    checksum = open_model(DEFAULT_PREDICTOR, "predictor").settings["encoder"]
    assert [path.name for path in PACKAGED_ATLASES.iterdir()] == [checksum]
    sequences = load_reference().get_sequences()
    codes = Atlas.find(checksum).read_codes(sequences)
    assert [len(codes[sequence]) for sequence in sequences] == list(map(len, sequences))


def test_a_live_forward_pass_agrees_with_the_atlas(fresh_home, monkeypatch):
    stored = scan("TTR")
    monkeypatch.setattr(Atlas, "read_codes", lambda *_: {})
    difference = (scan("TTR")["score"] - stored["score"]).abs()
    assert difference.mean() < 0.04


@pytest.mark.parametrize(("protein", "variant"), [("TTR", "V50M"), ("hen", "C6S")])
def test_a_score_does_not_depend_on_other_rows_threads_or_the_cache(fresh_home, protein, variant):
    name, sequences = f"{protein}:{variant}", {"hen": HEN_LYSOZYME, "other": HEN_LYSOZYME[::-1]}
    alone = predict(name, sequence=sequences, threads=1)
    assert predict(name, sequence=sequences).equals(alone)
    clear_cache()
    batch = predict(["INS:C96Y", "other:R2W", name], sequence=sequences, threads=2)
    assert batch.tail(1).equals(alone)
    scanned = scan(protein, sequence=sequences, reasons=True)
    assert scanned.filter(variant=variant).equals(alone)


def test_a_scan_of_several_chunks_equals_single_predictions():
    scanned = scan("TP53").filter(status="ok").sample(200, seed=0)
    predicted = predict(scanned["input"].to_list())
    assert predicted.select(MODEL_COLUMNS).equals(scanned.select(MODEL_COLUMNS))


def test_only_the_tile_that_owns_a_position_is_run(fresh_home, monkeypatch):
    sequence, tiles, original = get_human_protein("BRCA2").sequence[::-1], [], Engine.map

    def record_tiles(engine, sequences, *arguments):
        sequences = list(sequences)
        tiles.extend(sequences * engine.selection.likelihoods)
        return original(engine, sequences, *arguments)

    monkeypatch.setattr(Engine, "map", record_tiles)
    tile = split_into_tiles(len(sequence))[2]
    index = (tile.owned_start + tile.owned_stop) // 2
    monkeypatch.setattr("foldsense.classifiers.protein_domains._find_domains", lambda *_: [[]])
    rows = predict(f"mine:{sequence[index]}{index + 1}W", sequence={"mine": sequence})
    assert rows["status"][0] == "ok"
    assert tiles == [tile.extract_sequence(sequence)]


def test_a_tagged_construct_takes_the_reference_scores_and_the_tag_needs_the_model(
    tmp_path, without_weights
):
    path = write_fasta(tmp_path, "construct", TAG + get_human_protein("TTR").sequence)
    rows = predict(["construct:V70M", "construct:H7A", "construct:H24A"], sequence=path)
    assert list(rows["status"]) == ["ok", "needs_model", "needs_model"]
    assert list(rows["flags"]) == ["mapped_to_reference", None, None]
    assert list(rows["score"].is_null()) == [False, True, True]
    assert rows.head(1).select(MODEL_COLUMNS).equals(predict("TTR:V50M").select(MODEL_COLUMNS))


def test_positions_near_a_polymorphism_run_the_model_and_keep_conservation_and_go(tmp_path):
    sequence = get_human_protein("TTR").sequence
    path = write_fasta(tmp_path, "mine", sequence[:47] + "W" + sequence[48:])
    near, far = predict(["mine:V50M", "mine:V142I"], sequence=path).to_dicts()
    assert (near["flags"], far["flags"]) == (None, "mapped_to_reference")
    assert near["evidence"] == far["evidence"] == "sequence,conservation,go"


def test_another_species_gets_no_acmg_code_and_is_not_mapped(tmp_path):
    hen = scan(write_fasta(tmp_path, "hen", HEN_LYSOZYME)).filter(status="ok")
    assert (hen["call"] == "pathogenic").any()
    assert hen["acmg"].is_null().all() and hen["acmg_points"].is_null().all()

    sequence = get_human_protein("TTR").sequence[:-1] + "D"
    path = write_fasta(tmp_path, "ape Transthyretin OS=Pan troglodytes OX=9598", sequence)
    (row,) = predict("ape:V50M", sequence=path).to_dicts()
    assert (row["evidence"], row["flags"], row["acmg_points"]) == ("sequence", None, None)


def test_the_contributions_add_up_to_the_score():
    rows = predict(["TP53:R175H", "TP53:P72R", "TTR:V50M"])
    rate = open_model("fast", "predictor").settings["base_rate"]
    changes = rows.select(pl.sum_horizontal("^from_.*$")).to_series().to_numpy()
    assert 1 / (1 + (1 - rate) / rate * np.exp(-changes)) == pytest.approx(rows["score"], abs=0.006)


def test_a_reason_marks_the_evidence_that_opposes_its_score():
    rows = scan("TP53", reasons=True).filter(status="ok")
    support = pl.col("reason").str.split("however, ").list.first()
    pathogenic, benign = (rows.filter(call=call) for call in ("pathogenic", "benign"))
    assert not len(
        pathogenic.filter(support.str.contains(r"is tolerated|is seen in|fewer disease"))
    )
    assert not len(benign.filter(support.str.contains(r"(not|poorly) tolerated|invariant")))
    assert pathogenic["reason"].str.contains("however").any()
    assert benign["reason"].str.contains(r"is seen in \d+ of \d+ mammals").any()


def test_a_reason_starts_with_the_supporting_evidence_that_changed_the_score_most():
    rows = scan("TTR", reasons=True).filter(pl.col("from_sequence") > 0.5, call="pathogenic")
    margin = pl.col("from_sequence") - pl.max_horizontal(
        pl.col("from_conservation", "from_go").abs()
    )
    assert rows.filter(margin > 0)["reason"].str.starts_with("ESM-2").all()
    assert not rows["reason"].str.starts_with("ESM-2").all()


def test_a_reason_starts_with_the_mammals_only_if_the_model_reads_them(transthyretin_atlas):
    for model, reads_mammals in (("fast", True), ("accurate", False)):
        rows = scan("TTR", model=model, reasons=True)
        rows = rows.filter(pl.col("from_sequence") > 0.5, call="pathogenic")
        assert len(rows)
        assert rows["reason"].str.contains("^[^;]*mammals").any() == reads_mammals


def test_a_damaging_structural_fact_never_lowers_a_score():
    rows = scan("PLAU", structure=UROKINASE).drop_nulls("from_structure")
    damaging = rows.filter((pl.col("rsa") < 19.9) | pl.col("disulfide").is_not_null())
    assert "C209S" in damaging["variant"]
    assert damaging["from_structure"].min() == 0 < damaging["from_structure"].max()
    exposed = rows.filter(pl.col("rsa") > 40.1, ~pl.col("variant").str.starts_with("C"))
    assert exposed["from_structure"].max() == 0 > exposed["from_structure"].min()


def test_a_scan_explains_its_scores_only_when_asked():
    plain, explained = (scan("TTR", reasons=reasons) for reasons in (False, True))
    assert plain.drop("reason").equals(explained.drop("reason"))
    assert plain["reason"].is_null().equals(plain["status"] == "ok")
    assert not explained["reason"].has_nulls()


def test_a_missing_file_is_not_taken_for_a_gene():
    for function in (foldsense.scan, foldsense.precompute, foldsense.classify, foldsense.predict):
        with pytest.raises(foldsense.FoldsenseError, match=r"cannot read missing\.fasta"):
            function("missing.fasta", model="fast")


def test_a_human_protein_and_its_mutant_get_the_fold_model_that_never_saw_their_cluster():
    arrays = open_model("fast", "predictor").read_arrays(ASSIGNMENT_FILE)
    assignment = FoldAssignment.from_arrays(arrays)
    for protein in map(get_human_protein, GENES):
        fold = load_reference().get_cluster_and_fold(protein.id)[1]
        mutant = Protein("mine", protein.sequence[:30] + "WW" + protein.sequence[32:])
        assert list(assignment.get_folds([protein, mutant])) == [fold, fold]
    assert assignment.get_folds([Protein("x", "MKHWYCDEFPQNRSTVGAIL" * 4)])[0] == ALL_FOLDS


def test_a_scan_keeps_a_row_for_what_it_cannot_score(tmp_path):
    (tmp_path / "p.fa").write_text(">a\nMKULV\n>dna\n" + "ACGT" * 9)
    counts = dict(scan(tmp_path / "p.fa")["status"].value_counts().rows())
    assert counts == {"ok": 57, "start_lost": 19, "nonstandard_residue": 20, "dna_sequence": 1}


def test_an_alignment_shares_the_weight_with_a_human_proteins_packaged_homologues(tmp_path):
    sequence = get_human_protein("TTR").sequence
    mutant = sequence[:49] + "M" + sequence[50:]
    path = tmp_path / "deep.a3m"
    path.write_text(f">TTR\n{sequence}\n" + "".join(f">s{n}\n{mutant}\n" for n in range(500)))
    groups = [build_variants(get_human_protein("TTR"), "V50M")]
    encoder = load_packaged_encoder("fast")
    codes = ResidueCodeProvider(ESM2_35M, encoder, Runtime())
    packaged, blended = (
        VariantBatch(groups, build_evidence(msa=msa), codes).compute_features(slice(None))
        for msa in (None, path)
    )
    closeness = [chunk.facts["mutant_closeness"][0] for chunk in (packaged, blended)]
    assert closeness[0] < closeness[1] == 7
    assert blended.conservation.variant_features[0, 0] == np.mean(closeness)
    assert predict("TTR:V50M", msa=path)["score"][0] < predict("TTR:V50M")["score"][0]
