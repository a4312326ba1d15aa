"""Finding a model's files, and knowing them again."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from xxhash import xxh3_128

from resight.errors import InputError, ResightError

if TYPE_CHECKING:
    from resight.deep.network import Network
    from resight.deep.transformer import Transformer
    from resight.store.catalog import Catalog
    from resight.store.snapshot import Snapshot

# The property of an index that names its model.
PROPERTY = "model"
CONFIGURATION, PREPROCESSING, _WEIGHTS = "config.json", "preprocessor_config.json", "model*.safetensors"
_LONGEST_WAIT_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Model:
    """What an index remembers of its model."""

    # On the Hugging Face hub, with the commit there; or an absolute folder, without one.
    name: str
    revision: str | None
    checksum: str

    @classmethod
    def find(cls, name: str) -> Model:
        """A folder, else a model of the hub, which is downloaded unless it is cached."""
        require_extra()
        if name and Path(name).is_dir():
            folder = Path(name).resolve()
            return cls(str(folder), None, _checksum(folder, name))
        folder = _from_hub(name, None)
        return cls(name, folder.name, _checksum(folder, name))

    @classmethod
    def recalled(cls, source: Catalog | Snapshot) -> Model | None:
        fields = source.recall(PROPERTY)
        return cls(**fields) if fields else None

    def load(self) -> Transformer:
        """For many pictures."""
        require_extra()
        from resight.deep.transformer import load_transformer

        return load_transformer(self)

    def load_quickly(self) -> Network:
        """For a search's few."""
        from resight.deep.graph import load_graph

        return load_graph(self) or self.load()

    def folder(self) -> Path:
        """Where the very same files are now."""
        folder = _from_hub(self.name, self.revision) if self.revision else Path(self.name)
        if not folder.is_dir() or _checksum(folder, self.name) != self.checksum:
            raise InputError(
                f"the model {self.name} is gone, or is no longer the one that made the index's vectors; put it back, "
                "name a copy of it with `resight index --model`, or search with --no-deep"
            )
        return folder


def require_extra() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ResightError(
            'learned vectors need PyTorch and Transformers: pip install "resight[deep]", or search with --no-deep'
        )


def _from_hub(name: str, revision: str | None) -> Path:
    from huggingface_hub import constants, snapshot_download

    # Set-ups for mirrors may ask for years, which overflows the HTTP library's wait for a connection.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_SECONDS)

    def fetch(is_cached: bool) -> Path:
        wanted = [CONFIGURATION, PREPROCESSING, _WEIGHTS, f"{_WEIGHTS}.index.json"]
        return Path(snapshot_download(name, revision=revision, allow_patterns=wanted, local_files_only=is_cached))

    try:
        try:
            if _is_whole(folder := fetch(is_cached=True)):
                return folder
        except FileNotFoundError:
            pass
        return fetch(is_cached=False)
    except Exception as error:  # The hub's client also lets those of its HTTP library through.
        raise InputError(
            f"the model '{name}' is no folder, and cannot be downloaded ({first_sentence(error)}); "
            "check its name and the network"
        ) from error


def first_sentence(error: Exception) -> str:
    return " ".join(str(error).split()).split(". ")[0].rstrip(".") or type(error).__name__


def weight_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob(_WEIGHTS))


def _is_whole(folder: Path) -> bool:
    return (folder / CONFIGURATION).is_file() and (folder / PREPROCESSING).is_file() and any(folder.glob(_WEIGHTS))


def _checksum(folder: Path, name: str) -> str:
    if not _is_whole(folder):
        raise InputError(
            f"the model {name} needs {CONFIGURATION}, {PREPROCESSING} and model.safetensors; "
            "choose a vision transformer that has them, since weights in other formats can run code"
        )
    digest = xxh3_128()
    for path in (folder / CONFIGURATION, folder / PREPROCESSING, *sorted(folder.glob(_WEIGHTS))):
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()
