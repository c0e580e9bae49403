"""The packaged human domain table, in `classify` and in the domain columns."""

import polars as pl
import pytest

import foldsense
from foldsense.classifiers.embedding.model import load_packaged_model
from foldsense.classifiers.human_domains import TABLE_MODEL, TABLE_PATH
from foldsense.classifiers.protein_domains import add_domain_columns, find_protein_domains
from foldsense.datasets.reference import load_reference
from foldsense.errors import DownloadError
from foldsense.proteins.protein import Protein
from foldsense.runtime import Runtime
from recipes.human_domain_table import compute_table_dependencies
from tests.structure_files import get_human_protein

SRC_DOMAINS = ["b.34.2", "d.93.1", "d.144.1"]


@pytest.fixture
def no_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLDSENSE_HOME", str(tmp_path / "empty"))

    def raise_download_error(*_):
        raise DownloadError("no weights")

    monkeypatch.setattr("foldsense.esm.engine.Engine._get_backend", raise_download_error)


def test_the_table_was_built_from_the_packaged_model_and_reference():
    recorded = pl.read_parquet_metadata(TABLE_PATH)["dependencies"]
    assert recorded == compute_table_dependencies(load_packaged_model(TABLE_MODEL))


def test_a_gene_is_classified_without_weights(cli, tmp_path):
    environment = {"FOLDSENSE_HOME": str(tmp_path / "home"), "HF_HOME": str(tmp_path / "hub")}
    process = cli("classify", "SRC", env=environment)
    rows = pl.read_csv(process.stdout.encode(), separator="\t", comment_prefix="#")
    assert rows.filter(status="ok")["sccs"].to_list() == SRC_DOMAINS
    assert rows["flags"].str.contains("precomputed").all()


def test_without_weights_only_sequence_matches_are_reported_and_flagged(no_weights):
    ubiquitin, unknown = (
        get_human_protein("UBC").sequence[:76],
        get_human_protein("TP53").sequence[:0:-1],
    )
    rows = foldsense.classify(ubiquitin, ubiquitin + unknown, unknown)
    assert rows.select("status", "sccs", "flags").rows() == [
        ("ok", "d.15.1", None),
        ("ok", "d.15.1", "sequence_only"),
        ("needs_model", None, None),
    ]
    with pytest.raises(DownloadError):
        foldsense.classify(unknown, whole=True)


def test_domain_columns_agree_with_classify_at_every_position(no_weights):
    proteins = [*list(load_reference())[::500], get_human_protein("PKM"), get_human_protein("PKM")]
    segments = find_protein_domains(proteins, "accurate", Runtime())
    for index, protein in enumerate(proteins):
        expected = [(None,) * 4] * len(protein.sequence)
        calls = foldsense.classify(protein.id).filter(
            pl.col("level").is_in(["fold", "superfamily"])
        )
        for row in calls.iter_rows(named=True):
            for start, end in (map(int, part.split("-")) for part in row["segments"].split(",")):
                values = row["sccs"], row["start"], row["end"], row["confidence"]
                expected[start - 1 : end] = [values] * (end - start + 1)
        rows = pl.DataFrame({"protein_index": index, "position": range(1, len(expected) + 1)})
        actual = add_domain_columns(rows, segments).drop(*rows.columns, "domain_name")
        assert actual.rows() == expected


def test_rows_without_a_protein_or_a_position_have_no_domain(no_weights):
    rows = pl.DataFrame({"protein_index": [-1, None, 0, 0], "position": [300, 300, None, 300]})
    for proteins, expected in (([get_human_protein("SRC")], "d.144.1"), ([], None)):
        segments = find_protein_domains(proteins, "accurate", Runtime())
        assert add_domain_columns(rows, segments)["domain"].to_list() == [None] * 3 + [expected]


def test_a_construct_takes_the_references_domains_at_its_own_positions(no_weights):
    sequence = get_human_protein("SRC").sequence
    construct = Protein("construct", "MHHHHHHENLYFQG" + sequence[60:300] + "W" + sequence[301:])
    segments = find_protein_domains([get_human_protein("SRC"), construct], "accurate", Runtime())
    reference, mapped = segments.partition_by("protein_index")
    assert mapped["domain"].to_list() == SRC_DOMAINS
    assert set(reference["domain_start"] - mapped["domain_start"]) == {60 - 14}


def test_an_unrelated_protein_is_classified_once_and_agrees_with_classify(fresh_home, monkeypatch):
    # A chimera of three proteins is a form of none.
    sequence = "".join(get_human_protein(gene).sequence for gene in ("MB", "RAB8B", "TXN"))
    segments = find_protein_domains([Protein("chimera", sequence)], "fast", Runtime())
    calls = foldsense.classify(sequence, model="fast").select("sccs", "start", "end").rows()
    assert segments.select("domain", "domain_start", "domain_end").rows() == calls
    assert [call[0] for call in calls] == ["a.1.1", "c.37.1", "c.47.1"]
    monkeypatch.setattr("foldsense.classifiers.embedding.cached.load_packaged_model", pytest.fail)
    assert segments.equals(find_protein_domains([Protein("chimera", sequence)], "fast", Runtime()))


def test_the_tables_embedded_domains_need_no_weights(no_weights):
    rows = foldsense.classify("TMEM53").select("method", "flags", "sccs")
    assert rows.rows() == [("embedding", "precomputed", "c.69.1")]
    accessions = [protein.id for protein in list(load_reference())[:200]]
    runners_up = foldsense.classify(accessions, top=10).filter(status="alternative")
    assert runners_up["guess_confidence"].min() == pytest.approx(0.05, abs=0.005)


def test_live_recomputes_only_the_embedded_domains_and_agrees_with_the_table():
    stored, live = (
        foldsense.classify("TMEM53", "SRC", model=TABLE_MODEL, live=live) for live in (False, True)
    )
    stored, live = (rows.filter(level="superfamily") for rows in (stored, live))
    assert live["flags"].to_list() == [None, *["precomputed"] * 3]
    assert live["sccs"].to_list() == stored["sccs"].to_list() == ["c.69.1", *SRC_DOMAINS]
    assert list(live["end"]) == pytest.approx(list(stored["end"]), abs=15)
