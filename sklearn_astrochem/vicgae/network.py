"""The GRU sequence autoencoder, as torch trains it."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sklearn_astrochem.vicgae.pooling import HIDDEN_SIZE, Pooling
from sklearn_astrochem.vicgae.tokens import FIELDS, OFFSETS, pad

TOKEN_SIZE = 64
# The leading fields, which the decoder fills in.
DECODED = [FIELDS[name] for name in ("symbol", "bond", "hydrogens", "number")]


class Autoencoder(nn.Module):
    """A bidirectional GRU that pools tokens into one vector, and a GRU that spells them out again."""

    def __init__(self, n_components: int, n_counts: int) -> None:
        super().__init__()
        self.fields = nn.Parameter(torch.empty(OFFSETS[-1], TOKEN_SIZE))
        self.forwards = nn.GRU(TOKEN_SIZE, HIDDEN_SIZE, batch_first=True)
        self.backwards = nn.GRU(TOKEN_SIZE, HIDDEN_SIZE, batch_first=True)
        self.mix = nn.Linear(2 * HIDDEN_SIZE, HIDDEN_SIZE)
        self.project = nn.Linear(2 * HIDDEN_SIZE, n_components)
        self.prompt = nn.Linear(n_components, HIDDEN_SIZE + TOKEN_SIZE)
        self.decoder = nn.GRU(TOKEN_SIZE, HIDDEN_SIZE, batch_first=True)
        self.spell = nn.Linear(HIDDEN_SIZE, sum(DECODED))
        self.count = nn.Linear(n_components, n_counts)

    @classmethod
    def from_weights(cls, weights: Mapping[str, NDArray[np.float32]]) -> Autoencoder:
        """Build the network around a copy of `weights`, without touching torch's generator."""
        n_counts, n_components = weights["count.weight"].shape
        with torch.device("meta"):
            network = cls(n_components, n_counts)
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()}, assign=True)
        return network

    @classmethod
    def from_random(cls, n_components: int, n_counts: int, rng: np.random.Generator) -> Autoencoder:
        """Build an untrained network from NumPy's random numbers."""
        with torch.device("meta"):
            shapes = {name: tensor.shape for name, tensor in cls(n_components, n_counts).state_dict().items()}
        weights = {name: rng.uniform(-0.1, 0.1, shape).astype(np.float32) for name, shape in shapes.items()}
        weights["fields"][: OFFSETS[len(DECODED)]] *= 8
        return cls.from_weights(weights)

    def weights(self) -> dict[str, NDArray[np.float32]]:
        """Return the parameters as plain arrays."""
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def tensor(self, sequences: Sequence[bytes]) -> Tensor:
        """Pad token sequences onto the network's device."""
        return torch.from_numpy(pad(sequences)).to(self.fields.device).long()

    def encode(self, sequences: Sequence[bytes], batch_size: int) -> Tensor:
        """Return one vector for each sequence."""
        return Pooling.of(dict(self.named_parameters()), torch).encode(sequences, batch_size)

    def spelling_loss(self, vectors: Tensor, tokens: Tensor) -> Tensor:
        """Return the summed cross-entropy of each next token, and of the end, given the vectors."""
        state, prompt = self.prompt(vectors).split([HIDDEN_SIZE, TOKEN_SIZE], 1)
        outputs = self.decoder(self._embed(tokens) + prompt[:, None], state.tanh()[None].contiguous())[0]
        following = nn.functional.pad(tokens[:, 1:], (0, 0, 0, 1)).masked_fill(tokens[..., :1] == 0, -1).flatten(0, 1)
        logits = self.spell(outputs.flatten(0, 1)).split(DECODED, 1)
        losses = [
            nn.functional.cross_entropy(logit, following[:, field], ignore_index=-1, reduction="sum")
            for field, logit in enumerate(logits)
        ]
        return torch.stack(losses).sum()

    def _embed(self, tokens: Tensor) -> Tensor:
        rows = (tokens + tokens.new_tensor(OFFSETS[:-1])).flatten(0, 1)
        return nn.functional.embedding_bag(rows, self.fields, mode="sum").unflatten(0, tokens.shape[:2])
