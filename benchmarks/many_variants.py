"""`annotate` on a large annotated VCF, and the time to write and to open large reports."""

import shutil
import time

import polars as pl
from playwright.sync_api import sync_playwright

from benchmarks.reporting import print_table
from benchmarks.samples import generate_variants, shuffle_proteins
from benchmarks.timing import FOLDSENSE, measure_process, use_data_directory
from recipes.directories import parse_arguments

VARIANT_COUNT, RECORD_COUNT = 10_000, 5_000_000
FORMAT = "Allele|Consequence|SYMBOL|Feature|Protein_position|Amino_acids"
HEADER = f"""##fileformat=VCFv4.2
##reference=GRCh38
##contig=<ID=1>
##INFO=<ID=DP,Number=1,Type=Integer,Description="Depth">
##INFO=<ID=CSQ,Number=.,Type=String,Description="Consequence annotations. Format: {FORMAT}">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tS1
"""


def write_vcf(path, record_count, variants, transcripts):
    """Spread the missense records evenly among intronic ones."""
    step = record_count // len(variants)
    record = pl.format("1\t{}\t.\tC\tT\t50\tPASS\tDP=30;CSQ=T|{}\tGT\t0/1", "position", "effect")
    effects = [
        f"missense_variant|{protein.gene}|{transcripts[protein.id]}|"
        f"{position}/{len(protein.sequence)}|{wild_type}/{mutant}"
        for protein, wild_type, position, mutant in variants
    ]
    with path.open("wb") as file:
        file.write(HEADER.encode())
        for first in range(0, len(effects), 500):
            effect = pl.Series(["intron_variant|GENE|ENST00000000001||"]).extend_constant(
                "intron_variant|GENE|ENST00000000001||", 500 * step - 1
            )
            effect.scatter(range(0, 500 * step, step), effects[first : first + 500])
            frame = pl.DataFrame({"effect": effect}).with_row_index("position", first * step + 1)
            frame.select(record).write_csv(file, include_header=False, quote_style="never")


def measure_report_latency(reports):
    """Yield the seconds that each (path, selector) takes to load, and to respond to a click."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for path, target in reports:
            start_time = time.perf_counter()
            page.goto(path.as_uri())
            page.wait_for_selector("h2")
            loaded_time = time.perf_counter()
            page.click(target)
            yield loaded_time - start_time, time.perf_counter() - loaded_time


def main(directories):
    mane = pl.read_csv(directories.data / "reference" / "mane.tsv.gz", separator="\t")
    mane = mane.drop_nulls("protein_length")
    transcripts = dict(mane.select("accession", "Ensembl_nuc").rows())
    lengths = dict(mane.select("accession", "protein_length").rows())
    proteins = [
        protein
        for protein in shuffle_proteins(16, 30)
        if lengths.get(protein.id) == len(protein.sequence)
    ]
    rows = []

    def measure_command(title, *command):
        seconds, megabytes = measure_process(*command)
        rows.append((title, f"{seconds:.1f}", megabytes))

    with use_data_directory() as home:
        list_path, vcf_path = home / "in.txt", home / "in.vcf"
        variants = list(generate_variants(proteins, VARIANT_COUNT))
        lines = (f"{protein.id}:{''.join(map(str, change))}\n" for protein, *change in variants)
        list_path.write_text("".join(lines))
        write_vcf(vcf_path, RECORD_COUNT, variants, transcripts)
        files = (vcf_path, "-o", home / "out.vcf")
        measure_command(f"`annotate`, {RECORD_COUNT:,} records", *FOLDSENSE, "annotate", *files)
        measure_command("`bcftools view`, the same", "bcftools", "view", *files)
        for path in (vcf_path, home / "out.vcf"):
            path.unlink()
        reports = [(home / "predict.html", "th >> text=Score"), (home / "scan.html", "canvas")]
        for (path, _), source in zip(reports, (list_path, "BRCA2"), strict=True):
            title = f"`{path.stem} --report`"
            measure_command(title, *FOLDSENSE, path.stem, source, "--report", path)
        for (path, _), seconds in zip(reports, measure_report_latency(reports), strict=True):
            print(
                f"{path.name}, {path.stat().st_size / 1e6:.1f} MB: "
                f"opens in {seconds[0]:.2f} s; a click takes {seconds[1]:.2f} s"
            )
    print_table("Large inputs", ["Job", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main(*parse_arguments(__doc__))
