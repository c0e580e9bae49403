"""The setup of the benchmarks that score human proteins from an atlas."""

import sys
from contextlib import contextmanager

from benchmarks.samples import shuffle_proteins
from benchmarks.timing import use_data_directory
from foldsense.defaults import DEFAULT_PREDICTOR
from foldsense.predictors.registry import load_predictor
from foldsense.runtime import Runtime
from foldsense.storage.models import open_model
from foldsense.storage.paths import get_data_directory

MODEL_ARGUMENT = {"--model": {"default": DEFAULT_PREDICTOR}}


def check_atlas(model):
    """Exit unless the atlas of `model` covers a random sample of the human reference."""
    predictor = load_predictor(open_model(model, "predictor"), Runtime())
    if predictor.list_required_tiles(shuffle_proteins(0)[:50]):
        sys.exit(f"{model} has no complete atlas, so this benchmark would take hours")


@contextmanager
def use_empty_cache():
    """Use a new data directory that shares only the weights and any atlas built by the user."""
    atlas_directory = get_data_directory() / "atlas"
    with use_data_directory() as home:
        (home / "atlas").symlink_to(atlas_directory)
        yield home
