import datetime
import io
from xml.etree import ElementTree

import polars as pl
import pytest
from pypdf import PdfReader

import foldsense
from foldsense.proteins.alphabet import AMINO_ACIDS
from tests.report.result_data import (
    MODEL,
    count_colors,
    download_file,
    filter_rows,
    get_first_cells,
    is_in_viewport,
)
from tests.structure_files import UROKINASE, get_conservation, get_human_protein

pytestmark = pytest.mark.needs("chromium")

UROKINASE_INPUT = "P00749:p.Cys209Ser"


def test_the_filter_matches_whole_words_of_fields(open_report, variants_report):
    page = open_report(variants_report[0])
    for query, expected in {
        "PLAU:C209S": [UROKINASE_INPUT],
        "p.Arg175His": ["TP53:R175H"],
        "tp53:p.(Arg175His)": ["TP53:R175H"],
        "R175": ["TP53:R175H"],
        "p.Arg213Ter": ["TP53:R213*"],
        "TP53 proband": ["TP53:P72R"],
        "sample=mother": ["TP53:R175H"],
        '"allele frequency"<0.001': [UROKINASE_INPUT, "TP53:R213*"],
        "TP53 score < 0.5": ["TP53:P72R"],
        "sample!=control status=stop_gained": ["TP53:R213*"],
        "R17": [],
        "position": [],  # Occurs only in the hidden reason column.
    }.items():
        assert filter_rows(page, query) == expected, query
    assert "No variant matches" in page.inner_text("#details")
    filter_rows(page, "INS")
    assert page.inner_text("#status").startswith("51 of 56 variants")


def test_columns_can_be_shown_and_sort_numerically(open_report, variants_report):
    page = open_report(variants_report[0])
    header = page.get_by_role("button", name="allele frequency")
    header.focus()
    page.keyboard.press("Enter")
    assert get_first_cells(page)[:3] == ["TP53:R213*", UROKINASE_INPUT, "TP53:R175H"]
    page.keyboard.press("Enter")  # Reverses the order only if the header kept the focus.
    assert get_first_cells(page)[0] == "TP53:P72R"

    page.get_by_text("Columns and filter syntax").click()
    page.get_by_role("checkbox", name="reason").check()
    assert "HBB:E6V" in filter_rows(page, "E7V")


def test_csv_download_has_all_columns_of_all_filtered_rows(open_report, variants_report):
    path, rows = variants_report
    page = open_report(path)
    filter_rows(page, "TP53")
    content = download_file(page, "the filtered rows as CSV")
    expected = rows.filter(pl.col("input").str.starts_with("TP53"))
    expected = expected.with_columns(pl.col("sample").replace("=1+1", "'=1+1"))
    assert pl.read_csv(content, schema=rows.schema).equals(expected)
    filter_rows(page, "INS")
    assert len(pl.read_csv(download_file(page, "the filtered rows as CSV"))) == 51


def test_printing_lists_all_filtered_rows_and_names_the_filter(open_report, variants_report):
    path, rows = variants_report
    page = open_report(path)
    filter_rows(page, "INS")
    pdf_pages = PdfReader(io.BytesIO(page.pdf())).pages
    text = " ".join(" ".join(pdf_page.extract_text() for pdf_page in pdf_pages).split())
    assert all(name in text for name in rows.filter(gene="INS")["input"])
    assert "TP53:P72R" not in text
    assert "51 of 56 variants match" in text
    assert "“INS”" in text
    assert len(get_first_cells(page)) == 25


def test_back_restores_controls_and_rows_together(open_report, variants_report, tmp_path):
    page = open_report(variants_report[0])
    filter_rows(page, "TP53")
    page.select_option("#call", "benign")
    (tmp_path / "other.html").write_text("<p>Another page</p>")
    open_report(tmp_path / "other.html").go_back()
    assert (page.input_value("#filter"), page.input_value("#call")) == ("TP53", "benign")
    assert get_first_cells(page) == ["TP53:P72R"]
    assert "P72R" in page.inner_text("#summary h2")


def test_details_follow_the_filter_and_stay_in_view(open_report, variants_report):
    page = open_report(variants_report[0])
    assert "C209S" in page.inner_text("#summary h2")
    filter_rows(page, "INS")
    assert "A24C" in page.inner_text("#summary h2")
    page.locator("#table tbody tr").last.click()
    page.keyboard.press("ArrowDown")  # Crosses to the second page.
    assert get_first_cells(page)[0].removeprefix("INS:") in page.inner_text("#summary h2")
    page.locator("#table tbody tr").last.click()
    assert page.evaluate("scrollY") > 0
    assert is_in_viewport(page, "#summary h2")


def test_details_explain_codes_and_draw_the_structure(cli, open_report, tmp_path):
    path = tmp_path / "report.html"
    variants = ["PLAU:L141P", "PLAU:C209S", "HBB:E6V"]
    cli("predict", *variants, "--model", MODEL, "--structure", UROKINASE, "--report", path)
    page = open_report(path)
    assert "not_modelled: The structure lacks this residue" in page.inner_text("#summary")
    assert not page.is_visible("#viewer")

    page.locator("#table tbody tr").nth(1).click()
    for text in ("disulfide", "evidence for pathogenicity"):
        assert text in page.inner_text("#summary")
    assert "b.47.1" in page.text_content("#summary .domain-legend")
    conservation = get_conservation(get_human_protein("PLAU"))
    cysteine_count = conservation.mammal_counts[208, AMINO_ACIDS.index("C")]
    mammal_texts = page.get_by_label("Amino acids in mammals").locator("text").all_text_contents()
    assert mammal_texts[:2] == ["C (wild type)", str(cysteine_count)]
    row = foldsense.predict("PLAU:C209S", model=MODEL, structure=UROKINASE).row(0, named=True)
    labels = page.evaluate("structureViewer.viewer.labels.map(label => label.text)")
    assert {text.split()[0] for text in labels} == {"C209S", *row["neighbors"].split(",")}
    assert "C225 (disulfide)" in labels
    atoms = "structureViewer.viewer.selectedAtoms(structureViewer.createSelection(209))"
    assert page.evaluate(f"{atoms}[0].resn") == "CYS"
    for text in (foldsense.__version__, f"{MODEL}-", "structure", "predict PLAU:L141P"):
        assert text in page.inner_text("footer")

    assert count_colors(download_file(page, "Structure as PNG")) > 100
    assert count_colors(download_file(page, "Domains as PNG")) > 10
    svg = ElementTree.fromstring(download_file(page, "Contributions as SVG"))
    assert svg.tag == "{http://www.w3.org/2000/svg}svg"
    assert "Conservation" in list(svg.itertext())


def test_carried_columns_of_any_type_are_shown_exactly(open_report, tmp_path):
    cells = {"date": datetime.date(2024, 3, 1), "ratio": float("inf"), "barcode": 2**60 + 1}
    table = pl.DataFrame([{"variant": "INS:A24D", **cells}])
    foldsense.predict(table, model=MODEL, report=tmp_path / "report.html")
    page = open_report(tmp_path / "report.html")
    shown_cells = page.locator("#table tbody td").all_inner_texts()
    assert shown_cells[-3:] == [str(value) for value in cells.values()]


def test_genotypes_are_shown_and_filtered_by_sample(open_report, tmp_path):
    genotypes = ["child=1/1;mother=0/1", "child=0/1", "mother=0/1"]
    variants = ["INS:A24D", "INS:F25D", "INS:V26D/N27D"]
    other_columns = dict.fromkeys(["depth", "quality", "batch"], "1")
    table = pl.DataFrame({"variant": variants, **other_columns, "genotypes": genotypes})
    foldsense.predict(table, model=MODEL, report=tmp_path / "report.html")
    page = open_report(tmp_path / "report.html")
    assert filter_rows(page, "child") == variants[:2]
    assert filter_rows(page, "child=0/1") == variants[1:2]
    assert filter_rows(page, "flags=additive_score") == variants[2:]
    assert "additive_score: The substitutions" in page.inner_text("#summary")
