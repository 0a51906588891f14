"""Trained weights: embedding with them, and their folder on disk."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from sklearn_astrochem._files import write_whole
from sklearn_astrochem._memory import Memory
from sklearn_astrochem._parallel import map_chunks
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.vicgae.pooling import Pooling
from sklearn_astrochem.vicgae.tokens import VOCABULARY, tokenize

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "weights"

# Molecules are sorted by length within a chunk, so a large one has little padding.
_CHUNK = 5_000
# Larger batches do not stay in the processor's cache, and are slower.
_CPU_BATCH = 512

Weights = dict[str, NDArray[np.float32]]

_vectors = Memory[tuple[str, Species], bytes]()


@dataclass(frozen=True, eq=False, repr=False)
class Encoder:
    """Weights as plain arrays, the recipe that made them, and a hash that identifies them."""

    weights: Weights
    recipe: dict[str, Any]
    sha256: str

    @classmethod
    def from_weights(cls, weights: Weights, recipe: dict[str, Any]) -> Encoder:
        """Wrap freshly trained weights."""
        return cls(weights, recipe, hashlib.sha256(safetensors.numpy.save(weights)).hexdigest())

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Encoder:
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
        except json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError:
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

        def work(new: list[tuple[str, Species]]) -> list[bytes]:
            chunks = map_chunks(
                self._embed_chunk, [one for _, one in new], batch_size, device, n_jobs=n_jobs, chunk_size=_CHUNK
            )
            return [vector.tobytes() for chunk in chunks for vector in chunk]

        packed = bytearray().join(_vectors.recall([(self.sha256, one) for one in species], work))
        return np.frombuffer(packed, np.float32).reshape(-1, self.n_components)

    @cached_property
    def _for_numpy(self) -> Pooling:
        """The weights, with the matrices already in the double precision in which they are multiplied."""
        return Pooling.of({name: one.astype(float) if one.ndim > 1 else one for name, one in self.weights.items()})

    def _embed_chunk(self, species: Sequence[Species], batch_size: int, device: str) -> NDArray[np.float32]:
        sequences = [tokenize(one.skeleton, one.charge) for one in species]
        if device == "cpu":
            return self._for_numpy.encode(sequences, min(batch_size, _CPU_BATCH))
        import torch

        weights = {name: torch.tensor(values, device=device) for name, values in self.weights.items()}
        return Pooling.of(weights, torch).encode(sequences, batch_size).cpu().numpy()

    def __getstate__(self) -> dict[str, Any]:
        return {"sha256": self.sha256} if self.sha256 == shipped_encoder().sha256 else asdict(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "weights" not in state and state["sha256"] != shipped_encoder().sha256:
            raise ValueError(
                "This model was saved with the weights of another release of sklearn-astrochem. Fit it again."
            )
        vars(self).update(state if "weights" in state else vars(shipped_encoder()))

    def __repr__(self) -> str:
        return f"Encoder(n_components={self.n_components}, sha256={self.sha256[:12]!r})"


@cache
def shipped_encoder() -> Encoder:
    """Return the weights that come with the package, read once a process."""
    return Encoder.load(SHIPPED)


def _weights_name(sha256: str, width: int | None = 12) -> str:
    return f"weights-{sha256[:width]}.safetensors"
