"""The recipes that build the packaged data, in the order in which they run."""

from foldsense.defaults import DEFAULT_PREDICTOR
from foldsense.esm.specs import MODEL_SPECS
from recipes.manifest import get_download_path, load_manifest
from recipes.runner import Step

REFERENCE_TABLES = (
    "clusters",
    "mane",
    "mane_exons_grch38",
    "gene_aliases",
    "go_terms",
    "go_annotations",
)
REFERENCE = (
    "reference/human_swissprot.fasta.gz",
    *(f"reference/{name}.tsv.gz" for name in REFERENCE_TABLES),
)
HUMSAVAR = "variants/humsavar.tsv.gz"
LABELS = ("variants/clinvar_2023.tsv.gz", "variants/clinvar_cpt.tsv.gz", HUMSAVAR)
CHAINS = ("structures/chains.tar.xz", "structures/chains.tsv")
CONTACTS = "structures/alphafold_contacts.npz.xz"
MAMMALS = "orthologs/mammals63.txt.xz"
SWISSPROT = "swissprot.fasta"
ASTRAL = "scop/astral40_2.08.fa.xz"
SCOP_153 = ("scop/scop_1.53.fa.xz", "scop/scop_1.53_membership.txt.xz")


def list_multiz_options(directories):
    """Return `--multiz` if UCSC's file is in WORK, or will be because DATA has no alignments."""
    mammals = load_manifest()[MAMMALS]
    path = get_download_path(mammals.urls[0], directories)
    is_used = path.exists() or not mammals.get_path(directories).exists()
    return ("--multiz", str(path)) if is_used else ()


def list_predictor_steps(model_type):
    ranges = f"ranges/{MODEL_SPECS[model_type].checkpoint.name}.npz"
    atlas = ("atlas/*/*",) if model_type == DEFAULT_PREDICTOR else ()
    return [
        Step("activation_ranges", (), ("reference",), (ranges,), model_type),
        Step(
            "encoder",
            (CONTACTS,),
            ("conservation", f"activation_ranges:{model_type}"),
            (f"WORK/encoder-{model_type}-fine.npz",),
            model_type,
        ),
        Step(
            "atlas",
            (),
            (f"encoder:{model_type}",),
            (f"WORK/encoder-{model_type}.npz", *atlas),
            model_type,
        ),
        Step(
            "predictors",
            (*LABELS, *CHAINS),
            ("conservation", "go_propagation", f"atlas:{model_type}"),
            (f"models/predictor/{model_type}/*",),
            model_type,
        ),
    ]


def list_classifier_steps(model_types):
    ranges = tuple(f"activation_ranges:{model_type}" for model_type in model_types)
    features = tuple(f"WORK/domain-features/{model_type}/*" for model_type in model_types)
    models = (
        "models/classifier/accurate/*",
        "models/classifier/fast/*",
        "reference/scope_index.npz",
    )
    options = tuple(model_types)
    return [
        Step("domain_features", (ASTRAL,), ("reference", *ranges), features, options=options),
        Step("classifiers", (ASTRAL, CONTACTS), ("domain_features",), models, options=options),
        Step("human_domain_table", (ASTRAL,), ("classifiers",), ("reference/domains.parquet",)),
    ]


def list_steps(directories, model_types):
    """Return the steps that use only the checkpoints of `model_types`."""
    reference_tables = ("proteins", "names", "transcripts", "go_terms", "go_annotations")
    return [
        Step(
            "reference",
            REFERENCE,
            (),
            tuple(f"reference/{name}.parquet" for name in reference_tables),
        ),
        Step("go_propagation", (), ("reference",), ("reference/go_propagated.parquet",)),
        Step(
            "conservation",
            (MAMMALS, SWISSPROT),
            ("reference",),
            ("reference/conservation_*.parquet",),
            options=list_multiz_options(directories),
        ),
        *(step for model_type in model_types for step in list_predictor_steps(model_type)),
        Step(
            "svm",
            (HUMSAVAR, *CHAINS),
            ("conservation", "go_propagation"),
            ("models/predictor/svm-*/*", "interactions.json"),
        ),
        Step(
            "mcs",
            (*SCOP_153, ASTRAL, "scop/ca_2.08.npz.xz"),
            tuple(f"activation_ranges:{model_type}" for model_type in model_types),
            ("models/classifier/*-mcs/*",),
            options=("--contact-model", *model_types) if len(model_types) == 1 else (),
        ),
        *list_classifier_steps(model_types),
    ]
