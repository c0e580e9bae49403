"""The classifier types, and the code that loads and trains each."""

from pathlib import Path
from typing import TYPE_CHECKING

from foldsense.classifiers.base import Classifier, LabelledDomains
from foldsense.errors import StorageError, UsageError
from foldsense.runtime import Runtime
from foldsense.storage.models import StoredModel

if TYPE_CHECKING:
    from foldsense.classifiers.mcs.settings import McsSettings

EMBEDDING_TYPES = ("accurate", "fast")
MCS_TYPES = ("single-mcs", "hierarchical-mcs")
CLASSIFIER_TYPES = EMBEDDING_TYPES + MCS_TYPES


def load_classifier(stored: StoredModel, runtime: Runtime, *, live: bool = False) -> Classifier:
    """Return the classifier of a stored model. `live` is as in `classify`."""
    if stored.model_type in EMBEDDING_TYPES:
        from foldsense.classifiers.embedding.classifier import EmbeddingClassifier
        from foldsense.classifiers.embedding.model import EmbeddingModel

        return EmbeddingClassifier(EmbeddingModel.from_stored(stored), runtime, live=live)
    if stored.model_type in MCS_TYPES:
        from foldsense.classifiers.mcs.classifier import McsClassifier

        return McsClassifier(stored, runtime)
    raise StorageError(f"unknown classifier type {stored.model_type}; upgrade foldsense")


def check_classifier_type(model_type: str) -> None:
    """Raise UsageError unless `model_type` can be trained."""
    if model_type not in CLASSIFIER_TYPES:
        raise UsageError(
            f"{model_type} is not a classifier type; choose from {', '.join(CLASSIFIER_TYPES)}"
        )


def train_classifier_model(
    model_type: str,
    domains: LabelledDomains,
    runtime: Runtime,
    store: Path | None = None,
    mcs_settings: "McsSettings | None" = None,
) -> StoredModel:
    """Train a model. The directory `store` keeps ESM-2's outputs, so that a rerun resumes."""
    check_classifier_type(model_type)
    if model_type in MCS_TYPES:
        from foldsense.classifiers.mcs.training import train_mcs

        return train_mcs(model_type, domains, runtime, store, settings=mcs_settings)
    from foldsense.classifiers.embedding.training import train_embedding_model

    return train_embedding_model(model_type, domains, runtime, store).to_stored()
