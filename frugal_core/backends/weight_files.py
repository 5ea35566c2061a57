"""What tells a local model's weights from others that have stood under the same name."""

from pathlib import Path
from typing import NamedTuple

from huggingface_hub import try_to_load_from_cache

from frugal_core.common.keys import key_of

_KINDS = ("*.safetensors", "*.bin")  # In the order in which transformers prefers them.


def _weight_files(folder: Path) -> list[Path]:
    return sorted(file for kind in _KINDS for file in folder.glob(kind))


def last_change(folder: Path) -> str:
    """When the weights that a folder's model is loaded from were last written. It is part of stored keys."""
    files = next(filter(None, (list(folder.glob(kind)) for kind in _KINDS)), ())
    return str(max((file.stat().st_mtime_ns for file in files), default=""))


def folder_fingerprint(folder: Path) -> str:
    """A name that changes with any weight file, even for an older one or one that an adapter adds."""
    return key_of([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in _weight_files(folder)])


def hub_fingerprint(name: str) -> str:
    """A name that changes with any weight file of a model in the Hub's cache. Empty if the model isn't there.

    Each file there links to one that is named by its content.
    """
    config = try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str):
        return ""
    return key_of([(file.resolve().name, file.stat().st_size) for file in _weight_files(Path(config).parent)])


class Weights(NamedTuple):
    """A local model's files. Look at them before loading, since a training run may write a checkpoint meanwhile."""

    name: str  # As the user gave it.
    source: str  # A Hub id, or a folder's whole path.
    stamp: str
    fingerprint: str  # Of a folder.

    @classmethod
    def of(cls, name: str) -> "Weights":
        folder = Path(name).expanduser()
        if not folder.is_dir():
            return cls(name, name, "", "")
        return cls(name, str(folder.resolve()), last_change(folder), folder_fingerprint(folder))

    @property
    def place(self) -> str:
        """The weights' part in the key of stored replies."""
        return f"{self.source}/{self.stamp}"

    def root(self) -> str:
        """A name that changes with the weights. A model from the Hub has one once it is downloaded."""
        return self.fingerprint or hub_fingerprint(self.name)
