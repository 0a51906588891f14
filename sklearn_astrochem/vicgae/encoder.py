"""Trained weights: embedding with them, and their folder on disk."""

import hashlib
import json
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from sklearn_astrochem._files import write_whole
from sklearn_astrochem._parallel import map_chunks
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.vicgae.tokens import VOCABULARY, tokenize

if TYPE_CHECKING:
    from sklearn_astrochem.vicgae.network import Autoencoder

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "weights"
CACHED_VECTORS = 65_536
_CACHED_NETWORKS = 4

Weights = dict[str, NDArray[np.float32]]

_lock = threading.Lock()
_vectors: LRUCache[tuple[str, Species], bytes] = LRUCache(CACHED_VECTORS)


@dataclass(frozen=True, eq=False, repr=False)
class Encoder:
    """Weights as plain arrays, the recipe that made them, and a hash that identifies them."""

    weights: Weights
    recipe: dict[str, Any]
    sha256: str

    @classmethod
    def from_weights(cls, weights: Weights, recipe: dict[str, Any]) -> "Encoder":
        """Wrap freshly trained weights."""
        return cls(weights, recipe, hashlib.sha256(safetensors.numpy.save(weights)).hexdigest())

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Encoder":
        """Read an encoder folder, checking its version and that it is whole."""
        folder = Path(folder)
        try:
            config = json.loads((folder / "encoder.json").read_bytes())
            if config["format_version"] > FORMAT_VERSION:
                raise ValueError(f"it has the newer format {config['format_version']}; upgrade sklearn-astrochem")
            if config["vocabulary"] != VOCABULARY:
                raise ValueError("its vocabulary is not this package's")
            data = (folder / _weights_name(config["sha256"])).read_bytes()
            if hashlib.sha256(data).hexdigest() != config["sha256"]:
                raise ValueError("its weights are truncated or damaged")
            return cls(safetensors.numpy.load(data), config["recipe"], config["sha256"])
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            raise ValueError(f"Cannot load the encoder in {folder}: encoder.json is truncated or damaged.") from None
        except ValueError as error:
            raise ValueError(f"Cannot load the encoder in {folder}: {error}.") from None

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write an encoder folder. An earlier encoder there stays whole until this one is."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        config = {"format_version": FORMAT_VERSION, "sha256": self.sha256, "recipe": self.recipe}
        name = _weights_name(self.sha256)
        write_whole(folder / name, safetensors.numpy.save(self.weights))
        write_whole(folder / "encoder.json", json.dumps({**config, "vocabulary": VOCABULARY}, indent=1).encode())
        for earlier in folder.glob(_weights_name("[0-9a-f]" * 12, width=None)):
            if earlier.name != name:
                earlier.unlink()

    @property
    def n_components(self) -> int:
        """The length of a molecule's vector."""
        return len(self.weights["project.bias"])

    def embed(
        self, species: Sequence[Species], *, batch_size: int, device: str, n_jobs: int | None
    ) -> NDArray[np.float32]:
        """Return a vector for each species, reusing those that this process made lately."""
        vectors = np.empty((len(species), self.n_components), np.float32)
        new = []
        with _lock:
            remembered = [_vectors.get((self.sha256, one)) for one in species]
        for row, known in enumerate(remembered):
            if known is None:
                new.append(row)
            else:
                vectors[row] = np.frombuffer(known, np.float32)
        if new:
            # On a CPU, small batches stay in the cache and are quicker.
            size = min(batch_size, 64) if device == "cpu" else batch_size
            chunks = map_chunks(self._embed_chunk, [species[row] for row in new], size, device, n_jobs=n_jobs)
            vectors[new] = np.concatenate(chunks)
            with _lock:
                _vectors.update({(self.sha256, species[row]): vectors[row].tobytes() for row in new[-CACHED_VECTORS:]})
        return vectors

    def _embed_chunk(self, species: Sequence[Species], batch_size: int, device: str) -> NDArray[np.float32]:
        import torch

        network = _network(self, device)
        with torch.inference_mode():
            return network.encode([tokenize(one.skeleton, one.charge) for one in species], batch_size).cpu().numpy()

    def __repr__(self) -> str:
        return f"Encoder(n_components={self.n_components}, sha256={self.sha256[:12]!r})"


@cached(LRUCache(_CACHED_NETWORKS), key=lambda encoder, device: (encoder.sha256, device), lock=_lock)
def _network(encoder: Encoder, device: str) -> "Autoencoder":
    from sklearn_astrochem.vicgae.network import Autoencoder

    return Autoencoder.from_weights(encoder.weights).to(device)


@cache
def shipped_encoder() -> Encoder:
    """Return the weights that come with the package, read once a process."""
    return Encoder.load(SHIPPED)


def _weights_name(sha256: str, width: int | None = 12) -> str:
    return f"weights-{sha256[:width]}.safetensors"
