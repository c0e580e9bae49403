"""Every command, on small and large inputs: as a process, and as a call in a running Python."""

import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import foldsense
from benchmarks.reporting import print_table
from benchmarks.samples import generate_variants, shuffle_proteins
from benchmarks.timing import FOLDSENSE, measure_process, measure_seconds, use_data_directory
from recipes.directories import parse_arguments
from recipes.labels import read_merged_labels
from recipes.scop import read_astral

STRUCTURE_PATH = Path(__file__).parents[1] / "examples" / "4ZHL.cif.gz"
PROTEIN_LENGTH, LABEL_COUNT, DOMAIN_COUNT = 400, 10_000, 100


def write_inputs(input_directory, directories):
    """Write the jobs' input files into `input_directory`."""

    def write_lines(name, lines):
        (input_directory / name).write_text("".join(f"{line}\n" for line in lines))

    proteins = shuffle_proteins(16, 30)
    for count in (1, 10_000, 100_000):
        variants = generate_variants(proteins, count)
        write_lines(f"{count}.txt", (f"{p.id}:{w}{n}{m}" for p, w, n, m in variants))
    write_lines("genes.txt", (protein.id for protein in proteins[:1000]))
    sequence = shuffle_proteins(14, PROTEIN_LENGTH, PROTEIN_LENGTH)[0].sequence
    write_lines("human.fa", [">human", sequence])
    write_lines("tagged.fa", [">tagged", "MHHHHHHENLYFQG" + sequence[1:]])
    write_lines("novel.fa", [">novel", "".join(np.random.default_rng(0).permutation([*sequence]))])
    labels = read_merged_labels(directories.data).sample(LABEL_COUNT, seed=0)
    name = pl.format("{}:{}{}{}", "accession", "wt", "position", "mut")
    labels.select("label", variant=name).write_csv(input_directory / "labels.csv")
    astral = read_astral(directories)
    domains = astral.select_rows(np.flatnonzero(astral.lengths < 150)[:DOMAIN_COUNT])
    records = zip(domains.ids, domains.codes, domains.sequences, strict=True)
    write_lines("domains.fa", (">{} {}\n{}".format(*record) for record in records))


def list_jobs(directory, alignment_path):
    """Return the title, the public function, its argument and its options, for each job."""
    one, many, most = (directory / f"{count}.txt" for count in (1, 10_000, 100_000))
    human, tagged, novel, domains = (
        directory / f"{name}.fa" for name in ("human", "tagged", "novel", "domains")
    )
    labels, fast, output = directory / "labels.csv", {"model": "fast"}, directory / "model"
    structure = {"structure": STRUCTURE_PATH}
    return [
        ("one variant", "predict", one, {}),
        ("10,000 variants", "predict", many, {}),
        ("100,000 variants", "predict", most, {}),
        ("with a structure", "predict", "PLAU:C209S", structure),
        ("with a deep alignment", "predict", "TP53:R175H", {"msa": alignment_path}),
        ("`svm-3d`", "predict", "PLAU:C209S", {"model": "svm-3d", **structure}),
        ("10,000 variants, `svm-seq`", "predict", many, {"model": "svm-seq"}),
        ("a human protein", "scan", human, {}),
        ("titin", "scan", "TTN", {}),
        ("a tagged construct", "scan", tagged, {}),
        ("a new sequence", "scan", novel, {}),
        ("a new sequence, `accurate`", "scan", novel, {"model": "accurate"}),
        ("a new sequence", "precompute", novel, {}),
        ("a human protein", "classify", human, {}),
        ("1,000 human proteins", "classify", directory / "genes.txt", {}),
        ("a new sequence", "classify", novel, {}),
        ("a new sequence, `fast`", "classify", novel, fast),
        ("a human protein, `single-mcs`", "classify", human, {"model": "single-mcs"}),
        ("`fast`", "contacts", human, fast),
        (f"{LABEL_COUNT:,} labels", "evaluate_predictor", labels, {}),
        (f"{LABEL_COUNT:,} labels", "train_predictor", labels, {"output": output}),
        (f"{DOMAIN_COUNT} domains, `fast`", "evaluate_classifier", domains, fast),
        (f"{DOMAIN_COUNT} domains, `fast`", "train_classifier", domains, fast | {"output": output}),
    ]


def measure_job(function_name, argument, options):
    """Return the seconds of two processes that share a cache, the peak MB, and a repeated call."""
    words = [word for name, value in options.items() for word in (f"--{name}", value)]
    run_process = partial(measure_process, *FOLDSENSE, *function_name.split("_"), argument, *words)
    call_function = partial(
        measure_seconds, partial(getattr(foldsense, function_name), argument, **options)
    )
    results = []
    with use_data_directory():
        for measure in (run_process, run_process, call_function, call_function):
            results.append(measure())
            if "output" in options:
                shutil.rmtree(options["output"])
    (first_seconds, megabytes), (second_seconds, _), _, call_seconds = results
    return f"{first_seconds:.2f}", f"{second_seconds:.2f}", megabytes, f"{call_seconds:.2f}"


def main(directories, pattern):
    directory = directories.work / "command-inputs"
    directory.mkdir(exist_ok=True)
    write_inputs(directory, directories)
    (alignment_path,) = (directories.data / "samples" / "msa").glob("P53_*")
    baselines = {
        "Import NumPy and Polars": (sys.executable, "-c", "import numpy, polars"),
        "`--help`": (*FOLDSENSE, "--help"),
    }
    rows = [
        (title, f"{seconds:.2f}", "", megabytes, "")
        for title, command in baselines.items()
        for seconds, megabytes in [measure_process(*command, repeats=3)]
    ]
    for description, function_name, *arguments in list_jobs(directory, alignment_path):
        title = f"`{function_name.replace('_', ' ')}`, {description}"
        if pattern in title:
            rows.append((title, *measure_job(function_name, *arguments)))
    headings = ["Job", "First process", "Second process", "Peak MB", "Repeated Python call"]
    print_table("Seconds", headings, rows)


if __name__ == "__main__":
    filter_option = {"--filter": {"default": "", "help": "Run only the jobs with this text."}}
    main(*parse_arguments(__doc__, **filter_option))
