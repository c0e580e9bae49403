"""Model directories: a versioned `model.json`, NumPy arrays and ONNX graphs. Never a pickle."""

import hashlib
import io
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from foldsense.errors import StorageError, UsageError
from foldsense.storage.atomic import write_atomically
from foldsense.storage.paths import PACKAGE_DATA
from foldsense.version import __version__

FORMAT_VERSION = 2
"""Format 1 has no `dependencies`, and reads probes and thresholds from the package."""
PACKAGED_MODELS = PACKAGE_DATA / "models"

Task = Literal["predictor", "classifier"]

_MANIFEST_FILE = "model.json"
_MAX_MEMOIZED_BYTES = 4 << 20


@dataclass(frozen=True)
class StoredModel:
    """The content of a model directory."""

    task: Task
    model_type: str
    """`accurate`, `svm-3d` and so on. It selects the code that reads `files`."""
    settings: Mapping[str, Any]
    """JSON values that prediction needs."""
    card: Mapping[str, Any]
    """The model card, as JSON values: training data, metrics and the command that rebuilds it."""
    files: Mapping[str, bytes] = field(repr=False)
    dependencies: Mapping[str, Any] = field(default_factory=dict)
    """JSON values that identify what the model needs from outside its directory."""
    format_version: int = FORMAT_VERSION

    @cached_property
    def digests(self) -> dict[str, str]:
        """Each file's SHA-256."""
        return {name: hashlib.sha256(data).hexdigest() for name, data in self.files.items()}

    @cached_property
    def version(self) -> str:
        """The model type and a hash of the settings and files, such as `fast-1a2b3c4d`."""
        content = json.dumps([self.settings, self.digests], sort_keys=True)
        return f"{self.model_type}-{hashlib.sha256(content.encode()).hexdigest()[:8]}"

    def read_arrays(self, name: str) -> dict[str, NDArray[Any]]:
        """Read the file `name`, which `pack_arrays` wrote. The arrays are read-only."""
        content = self.files[name]
        is_small = len(content) <= _MAX_MEMOIZED_BYTES
        return dict((_unpack_small_arrays if is_small else _unpack_arrays)(content))


def _unpack_arrays(content: bytes) -> dict[str, NDArray[Any]]:
    arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
    for array in arrays.values():
        array.flags.writeable = False
    return arrays


_unpack_small_arrays = lru_cache(maxsize=16)(_unpack_arrays)
"""Each call of a public function opens its model again, and parsing is a tenth of a `scan`."""


def pack_arrays(arrays: Mapping[str, NDArray[Any]], *, compress: bool = False) -> bytes:
    """Serialise arrays as an `.npz` file. `compress` makes it smaller but slower to open."""
    buffer = io.BytesIO()
    (np.savez_compressed if compress else np.savez)(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def check_output_directory(directory: Path) -> None:
    """Raise UsageError if `save_model` would overwrite something. Call it before training."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise UsageError(f"{directory} exists and is not an empty directory; choose another")


def save_model(model: StoredModel, directory: Path) -> None:
    """Write a new model directory atomically."""
    check_output_directory(directory)
    manifest = {
        "format": model.format_version,
        "written_by": f"foldsense {__version__}",
        "task": model.task,
        "kind": model.model_type,
        "card": model.card,
        "dependencies": model.dependencies,
        "settings": model.settings,
        "files": model.digests,
    }
    directory.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(directory) as temporary_directory:
        temporary_directory.mkdir()
        for name, data in model.files.items():
            (temporary_directory / name).write_bytes(data)
        (temporary_directory / _MANIFEST_FILE).write_text(json.dumps(manifest, indent=1) + "\n")
        if directory.exists():
            directory.rmdir()  # Windows does not rename onto an empty directory.


def open_model(model: str | PathLike[str], task: Task) -> StoredModel:
    """Read a packaged model by name, or a directory that `train` wrote, and verify every file."""
    packaged_names = sorted(path.name for path in (PACKAGED_MODELS / task).glob("*"))
    directory = PACKAGED_MODELS / task / model if model in packaged_names else Path(model)
    if not (directory / _MANIFEST_FILE).is_file():
        raise UsageError(
            f"{model} is not a model directory, nor one of {', '.join(packaged_names)}"
        )
    read_model = _read_packaged_model if model in packaged_names else _read_model
    return read_model(directory, (directory / _MANIFEST_FILE).read_bytes(), task)


def _read_model(directory: Path, manifest_content: bytes, task: Task) -> StoredModel:
    try:
        manifest = json.loads(manifest_content)
        if manifest["format"] > FORMAT_VERSION:
            raise StorageError(f"{directory} was written by a later foldsense; upgrade to open it")
        if manifest["task"] != task:
            raise UsageError(f"{directory} holds a {manifest['task']}, and this needs a {task}")
        stored = StoredModel(
            task,
            manifest["kind"],
            manifest["settings"],
            manifest["card"],
            {name: (directory / Path(name).name).read_bytes() for name in manifest["files"]},
            {**manifest["dependencies"]} if manifest["format"] > 1 else {},
            manifest["format"],
        )
    except (FileNotFoundError, UnicodeError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise StorageError(f"the model in {directory} is damaged: {error}") from error
    if stored.digests != manifest["files"]:
        raise StorageError(f"the model in {directory} is damaged: a file differs from its checksum")
    return stored


_read_packaged_model = lru_cache(maxsize=4)(_read_model)
"""Repeated calls in Python read and hash a packaged model once. Its manifest is part of the key."""


def prepare_model(
    stored: StoredModel,
    *,
    dependencies: Mapping[str, Any],
    migrate: Callable[[StoredModel], StoredModel],
) -> StoredModel:
    """Return `stored` in the current format, after checking what it depends on.

    Args:
        stored: The model as `open_model` read it. Its directory is never rewritten.
        dependencies: What this release provides, by name, as JSON values.
        migrate: Converts a format 1 model to the current files, settings and dependencies.

    Raises:
        StorageError: A dependency that the model records differs from the one provided.
    """
    if stored.format_version == 1:
        stored = replace(migrate(stored), format_version=FORMAT_VERSION)
    for name, value in stored.dependencies.items():
        required, provided = (
            json.dumps(item, sort_keys=True) for item in (value, dependencies.get(name))
        )
        if required != provided:
            raise StorageError(
                f"this {stored.task} was trained with {name} {required}, but foldsense "
                f"{__version__} has {provided}; train it again"
            )
    return stored
