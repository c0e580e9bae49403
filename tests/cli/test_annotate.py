import gzip
import re
import subprocess

import pytest

import foldsense
from foldsense.datasets.reference import load_reference
from foldsense.errors import UsageError
from foldsense.esm.engine import Engine
from foldsense.formats import text as text_module
from foldsense.pipeline import annotate as module
from tests.vcf_text import HBB, R175H, TP53, format_csq, format_record, format_vcf

KEYS = (
    "allele",
    "gene",
    "transcript",
    "protein",
    "variant",
    "status",
    "score",
    "call",
    "acmg",
    "flags",
)
OTHER = "ENST00000000001"
SICKLE = format_csq("T", 7, "E/V", gene="HBB", transcript=HBB)
RECORDS = [
    format_record(1, "A", "G", "."),
    R175H,
    format_record(
        7675100,
        "C",
        "*,A,T",
        f"CSQ={format_csq('T', 72, 'P/R')},{format_csq('T', 33, 'P/R', transcript=OTHER)}",
    ),
    format_record(
        7675200, "C", "T", f"CSQ={format_csq('T', 47, 'P/S')},{SICKLE};DP=3", filters="q10"
    ),
]
needs_htslib = pytest.mark.needs("bcftools", "tabix")


@pytest.fixture
def annotate_text(tmp_path):
    def run_annotate(text, name="out.vcf", **options):
        (tmp_path / "in.vcf").write_bytes(text.encode())
        foldsense.annotate(tmp_path / "in.vcf", tmp_path / name, model="fast", **options)
        content = (tmp_path / name).read_bytes()
        return (gzip.decompress(content) if name.endswith(".gz") else content).decode()

    return run_annotate


def parse_entries(text):
    fields = re.findall(r"[;\t]FOLDSENSE=([^;\t]*)", text)
    entries = (entry for field in fields for entry in field.split(","))
    return [dict(zip(KEYS, entry.split("|"), strict=True)) for entry in entries]


def parse_allele_scores(text):
    return re.findall(r";FOLDSENSE_SCORE=([^;\t]*)", text)


def get_records(text):
    return [line for line in text.splitlines(keepends=True) if not line.startswith("#")]


def test_each_entry_has_predicts_answer_and_the_records_are_unchanged(annotate_text):
    text = annotate_text(format_vcf(*RECORDS))
    assert get_records(re.sub(r";FOLDSENSE(_SCORE|_POINTS)?=[^;\t]*", "", text)) == get_records(
        format_vcf(*RECORDS)
    )
    entries = parse_entries(text)
    assert [entry["status"] for entry in entries] == ["ok", "ok", "unknown_transcript", "ok", "ok"]
    assert list(entries[0].values())[:5] == ["T", "TP53", TP53, "P04637", "R175H"]
    rows = foldsense.predict(["TP53:R175H", "TP53:P72R", "TP53:P47S", "P68871:E7V"], model="fast")
    scores = rows["score"].to_list()
    assert [float(entry["score"]) for entry in entries if entry["score"]] == scores
    assert parse_allele_scores(text) == [
        f"{scores[0]:g}",
        f".,.,{scores[1]:g}",
        f"{max(scores[2:]):g}",
    ]


def test_mane_selects_score_outranks_a_higher_one_of_its_gene(annotate_text, tmp_path):
    (tmp_path / "own.fa").write_text(f">{OTHER}\n{load_reference().get_protein('P04637').sequence}")
    info = f"CSQ={format_csq('T', 175, 'R/H', transcript=OTHER)},{format_csq('T', 72, 'P/R')}"
    text = annotate_text(format_vcf(format_record(1, "C", "T", info)), sequence=tmp_path / "own.fa")
    other, select = parse_entries(text)
    assert float(other["score"]) > float(select["score"])
    assert parse_allele_scores(text) == [select["score"]]


def test_a_splice_region_gets_no_benign_call_and_no_acmg(annotate_text):
    terms = ("missense_variant", "missense_variant&splice_region_variant")
    plain, spliced = (
        parse_entries(
            annotate_text(
                format_vcf(format_record(1, "C", "T", "CSQ=" + format_csq("T", 72, "P/R", term)))
            )
        )[0]
        for term in terms
    )
    assert (plain["call"], plain["score"]) == ("benign", spliced["score"])
    assert (spliced["call"], spliced["acmg"]) == ("uncertain", "")
    assert "splice_region" in spliced["flags"].split("&")


def test_annotating_twice_replaces_the_fields(annotate_text):
    once = annotate_text(format_vcf(*RECORDS).replace("\n", "\r\n"))
    assert annotate_text(once) == once
    stale = once.replace("\tPASS\t.\t", "\tPASS\tFOLDSENSE=old;FOLDSENSE_SCORE=1\t")
    assert annotate_text(stale) == once != stale


@pytest.mark.parametrize(
    ("options", "statuses"),
    [
        ({"genes": "hbb"}, ["other_gene"] * 4 + ["ok"]),
        ({"genes": ["P53"]}, ["ok", "ok", "unknown_transcript", "ok", "other_gene"]),
        ({"pass_only": True}, ["ok", "ok", "unknown_transcript", "filtered", "filtered"]),
    ],
)
def test_entries_that_are_left_out_say_so(annotate_text, options, statuses):
    assert [
        entry["status"] for entry in parse_entries(annotate_text(format_vcf(*RECORDS), **options))
    ] == statuses


@needs_htslib
def test_htslib_reads_indexes_and_filters_the_result(annotate_text, tmp_path):
    annotate_text(format_vcf(*RECORDS).partition("\n")[2] + "\n", "out.vcf.gz")
    subprocess.run(["tabix", tmp_path / "out.vcf.gz"], check=True)
    query = ["-r", "17:7675000-7675150", "-i", "FOLDSENSE_SCORE>0", "-f", "%POS[ %GT]\n"]
    process = subprocess.run(
        ["bcftools", "query", *query, tmp_path / "out.vcf.gz"], capture_output=True, check=True
    )
    assert (process.stdout, process.stderr) == (b"7675088 0/1\n7675100 0/1\n", b"")


def test_a_pipe_gives_the_same_file_and_the_losses_are_reported(annotate_text, cli):
    process = cli("annotate", "-", "--model", "fast", stdin=format_vcf(*RECORDS))
    assert (process.returncode, process.stdout) == (0, annotate_text(format_vcf(*RECORDS)))
    assert "1 of 5 missense entries" in process.stderr
    assert "4 ok, 1 unknown_transcript" in process.stderr


def test_a_vcf_written_whole_is_an_answer_and_one_with_no_annotation_is_not(cli):
    process = cli("annotate", "-", "--model", "fast", "--genes", "HBB", stdin=format_vcf(R175H))
    assert process.returncode == 0
    process = cli("annotate", "-", "--model", "fast", stdin=format_vcf(R175H, declaration="##a=b"))
    assert (process.returncode, process.stdout) == (1, "")
    assert "has no protein annotations" in process.stderr


def test_an_interrupted_run_leaves_no_output_and_the_next_runs_no_tile_again(
    annotate_text, tmp_path, monkeypatch, home
):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "weights").symlink_to(home / "weights")
    monkeypatch.setenv("FOLDSENSE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(text_module, "_CHUNK_BYTES", 64)
    monkeypatch.setattr("foldsense.formats.vcf._BLOCK_BYTES", 64)
    monkeypatch.setattr(module, "_BATCH_ENTRIES", 1)
    monkeypatch.setattr("foldsense.evidence.atlas.Atlas.read_codes", lambda *_: {})
    runs, run = [], Engine.map

    def record_run(self, tiles, *arguments):
        runs.append(sorted(map(len, tiles)))
        return run(self, tiles, *arguments)

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Engine, "map", record_run)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, "format_block", raise_interrupt)
        annotate_text(format_vcf(*RECORDS))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "in.vcf"]
    assert len(parse_entries(annotate_text(format_vcf(*RECORDS)))) == 5
    assert runs == [[393], [147]]


@pytest.mark.parametrize("name", ["in.vcf", "out.bcf"])
def test_an_output_that_is_the_input_or_no_vcf_is_refused(annotate_text, tmp_path, name):
    with pytest.raises(UsageError):
        annotate_text(format_vcf(R175H), name)
    assert (tmp_path / "in.vcf").read_text() == format_vcf(R175H)


def test_annotating_again_for_some_genes_keeps_the_other_genes_scores(annotate_text):
    whole = annotate_text(format_vcf(*RECORDS))
    assert annotate_text(whole, genes="HBB") == whole
    assert annotate_text(annotate_text(format_vcf(*RECORDS), genes="TP53"), genes="HBB") == whole


def test_an_edited_entry_of_an_earlier_run_is_not_taken_for_a_score(annotate_text):
    edited = re.sub(r"\|ok\|[\d.]+\|", "|ok|high|", annotate_text(format_vcf(R175H)))
    assert parse_allele_scores(annotate_text(edited, genes="HBB")) == []


def test_the_points_are_predicts_and_are_absent_where_the_call_is_withheld(annotate_text):
    spliced = "missense_variant&splice_region_variant"
    benign, withheld = format_csq("T", 72, "P/R"), format_csq("T", 72, "P/R", spliced)
    withheld_in_other_gene = format_csq("T", 7, "E/D", spliced, gene="HBB", transcript=HBB)
    records = [
        R175H,
        format_record(100, "C", "A,T", f"CSQ={benign}"),
        format_record(200, "C", "T", f"CSQ={withheld}"),
        format_record(300, "C", "T", f"CSQ={benign},{withheld_in_other_gene}"),
    ]
    points = [
        re.findall(r";FOLDSENSE_POINTS=([^;\t]*)", annotate_text(format_vcf(line)))
        for line in records
    ]
    high, low = foldsense.predict(["TP53:R175H", "TP53:P72R"], model="fast")["acmg_points"]
    assert high >= 0 > low
    assert points == [[f"{high}"], [f".,{low}"], [], []]
