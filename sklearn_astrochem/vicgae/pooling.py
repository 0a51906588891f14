"""The encoding half of the network. The same code runs on NumPy arrays, and on torch's for training or a GPU."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklearn_astrochem._arrays import distinct_rows, product
from sklearn_astrochem.vicgae.tokens import FIELDS, OFFSETS, pad, similar_lengths

HIDDEN_SIZE = 96
# A sum over tokens is divided by this, to be of about the size of their mean.
_TYPICAL_LENGTH = 8
# A GRU's weights are three blocks: for its reset gate, its update gate, and the state that it proposes.
_BLOCKS = 3, HIDDEN_SIZE, -1
_WIDE_OPEN = 1e4


class Gru(NamedTuple):
    """The weights that read in one direction, each in three blocks. `on_state` has a fourth, which gives the output."""

    on_token: Any
    token_bias: Any
    on_state: Any
    state_bias: Any


class Pooling(NamedTuple):
    """The encoder's weights, laid out as they are multiplied. `xp` is numpy or torch, whichever holds them."""

    weights: Mapping[str, Any]
    forwards: Gru
    backwards: Gru
    xp: Any

    @classmethod
    def of(cls, weights: Mapping[str, Any], xp: Any = np) -> Pooling:
        """Lay out a network's weights."""

        def gru(name: str, mix: Any) -> Gru:
            on_token, token_bias, on_state, state_bias = (
                weights[f"{name}.{part}_l0"].reshape(_BLOCKS).mT
                for part in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
            )
            return Gru(on_token, token_bias, xp.concatenate([on_state, mix[None]]), state_bias)

        mix_forwards, mix_backwards = weights["mix.weight"].T.reshape(2, HIDDEN_SIZE, -1)
        return cls(weights, gru("forwards", mix_forwards), gru("backwards", mix_backwards), xp)

    def encode(self, sequences: Sequence[bytes], batch_size: int) -> Any:
        """Return one vector for each sequence of tokens."""
        batches = similar_lengths(sequences, batch_size)
        with np.errstate(over="ignore"):  # An overflow gives a gate of 0, which is right.
            vectors = self.xp.concatenate([self._pool(pad([sequences[i] for i in batch])) for batch in batches])
        return vectors[np.argsort(np.concatenate(batches))]

    def _pool(self, tokens: NDArray[np.uint8]) -> Any:
        """Read a padded batch both ways. The sum over its tokens keeps track of size, and the mean of character."""
        weights, xp = self.weights, self.xp
        kinds, steps = _token_kinds(tokens)
        kinds = xp.asarray(kinds, dtype=xp.float32, device=weights["fields"].device)
        is_token = 1 - kinds[:, :1]  # The first value of the first field is padding.
        embedded = product(kinds, weights["fields"])
        forwards = _read(self.forwards, embedded, is_token, steps, xp)
        backwards = _read(self.backwards, embedded, is_token, steps[::-1], xp)[::-1]
        present, bias = is_token[steps], weights["mix.bias"]
        zero = xp.zeros_like(bias)
        total = sum(
            xp.maximum(ahead + behind + bias, zero) * is_present
            for ahead, behind, is_present in zip(forwards, backwards, present, strict=True)
        )
        pooled = xp.concatenate([total / _TYPICAL_LENGTH, total / present.sum(0)], 1)
        return product(pooled, weights["project.weight"].T) + weights["project.bias"]


def _token_kinds(tokens: NDArray[np.uint8]) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Return the one-hot field values of each distinct token, and for each step, which token each molecule has."""
    distinct, codes = distinct_rows(tokens.reshape(-1, len(FIELDS)))
    kinds = np.zeros((len(distinct), OFFSETS[-1]), bool)
    kinds[np.arange(len(distinct))[:, None], distinct + OFFSETS[:-1]] = True
    return kinds, codes.reshape(tokens.shape[:2]).T


def _read(gru: Gru, embedded: Any, is_token: Any, steps: NDArray[np.intp], xp: Any) -> list[Any]:
    """Return each molecule's output at each step."""
    # A batch has few distinct tokens, so what each gives the gates is worked out once. The gates only add up their
    # two biases, so that is done here too. Padding opens the update gate wide, which keeps the state as it is.
    reset_bias, update_bias, proposal_bias = gru.state_bias
    reset, update, proposal = product(embedded, gru.on_token) + gru.token_bias
    by_token = xp.stack([reset + reset_bias, update + update_bias + _WIDE_OPEN * (1 - is_token), proposal])
    states, own = xp.zeros_like(proposal_bias), xp.zeros_like(gru.state_bias)
    state_of, outputs = np.zeros_like(steps[0]), []
    for step in steps:
        # Molecules that have read the same tokens so far share one state.
        if len(step) > 1:
            pairs, state_of = np.unique(state_of * len(embedded) + step, return_inverse=True)
            earlier, step = np.divmod(pairs, len(embedded))
            states, own = _take(states, earlier), _take(own[:3], earlier)
        read = _take(by_token, step)
        reset, update = _logistic(read[:2] + own[:2], xp)
        proposed = xp.tanh(read[2] + reset * (own[2] + proposal_bias))
        states = proposed + update * (states - proposed)
        own = product(states, gru.on_state)
        outputs.append(_take(own[3], state_of))
    return outputs


def _take(values: Any, rows: NDArray[np.intp]) -> Any:
    if isinstance(values, np.ndarray):
        return values.take(rows, -2)
    # Unlike that of indexing, this gradient is the same on every run.
    return values.index_select(-2, values.new_tensor(rows, dtype=int))


def _logistic(values: Any, xp: Any) -> Any:
    # This is several times quicker than SciPy's expit.
    return 1 / (1 + np.exp(-values)) if xp is np else xp.sigmoid(values)
