"""The encoding half of the network. The same code runs on NumPy arrays, and on torch's for training or a GPU."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_astrochem._arrays import distinct_rows, product
from sklearn_astrochem.vicgae.tokens import FIELDS, OFFSETS, pad, similar_lengths

HIDDEN_SIZE = 96
# A sum over tokens is divided by this, to be of about the size of their mean.
_TYPICAL_LENGTH = 8
# A GRU's weights are three blocks: for its reset gate, its update gate, and the state that it proposes.
_BLOCKS = 3, HIDDEN_SIZE, -1


def encode(weights: Mapping[str, Any], sequences: Sequence[bytes], batch_size: int, xp: Any = np) -> Any:
    """Return one vector for each sequence of tokens. `xp` is numpy or torch, whichever holds the weights."""
    batches = similar_lengths(sequences, batch_size)
    with np.errstate(over="ignore"):  # An overflow gives a gate of 0, which is right.
        vectors = xp.concatenate([_pool(weights, pad([sequences[i] for i in batch]), xp) for batch in batches])
    return vectors[np.argsort(np.concatenate(batches))]


def _pool(weights: Mapping[str, Any], tokens: NDArray[np.uint8], xp: Any) -> Any:
    """Read a padded batch both ways. The sum over its tokens keeps track of size, and the mean of character."""
    fields = weights["fields"]
    kinds, steps = _token_kinds(tokens)
    kinds = xp.asarray(kinds, dtype=xp.float32, device=fields.device)
    is_token = 1 - kinds[:, :1]  # The first value of the first field is padding.
    embedded = product(kinds, fields)
    mix_forwards, mix_backwards = weights["mix.weight"].T.reshape(2, HIDDEN_SIZE, -1)
    forwards = _gru(weights, "forwards", embedded, is_token, steps, mix_forwards, xp)
    backwards = _gru(weights, "backwards", embedded, is_token, steps[::-1], mix_backwards, xp)[::-1]
    present = is_token[steps]
    total = sum(
        (ahead + behind + weights["mix.bias"]).clip(0, None) * is_present
        for ahead, behind, is_present in zip(forwards, backwards, present, strict=True)
    )
    pooled = xp.concatenate([total / _TYPICAL_LENGTH, total / present.sum(0)], 1)
    return product(pooled, weights["project.weight"].T) + weights["project.bias"]


def _token_kinds(tokens: NDArray[np.uint8]) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Return the one-hot field values of each distinct token, and for each step, which token each molecule has."""
    distinct, codes = distinct_rows(tokens.reshape(-1, len(FIELDS)))
    kinds = np.zeros((len(distinct), OFFSETS[-1]), bool)
    np.put_along_axis(kinds, distinct + OFFSETS[:-1], True, axis=1)
    return kinds, codes.reshape(tokens.shape[:2]).T


def _gru(
    weights: Mapping[str, Any], name: str, embedded: Any, is_token: Any, steps: NDArray[np.intp], mix: Any, xp: Any
) -> list[Any]:
    """Return, for each step, each molecule's state times `mix`. Padding leaves the state at zero."""
    on_token, on_state, token_bias, state_bias = (
        weights[f"{name}.{part}_l0"].reshape(_BLOCKS).mT for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    # A batch has few distinct tokens, so what each gives the gates is worked out once.
    # The gates only add up their two biases, so that is done here too.
    reset_bias, update_bias, proposal_bias = state_bias
    by_token = product(embedded, on_token) + token_bias
    by_token = by_token + xp.stack([reset_bias, update_bias, xp.zeros_like(proposal_bias)])
    states, state_of, mixed = xp.zeros_like(proposal_bias), np.zeros_like(steps[0]), []
    for step in steps:
        # Molecules that have read the same tokens so far share one state.
        if len(step) > 1:
            pairs, state_of = np.unique(state_of * len(embedded) + step, return_inverse=True)
            earlier, step = np.divmod(pairs, len(embedded))
            states = _take(states, earlier)
        read, own = _take(by_token, step), product(states, on_state)
        reset, update = _logistic(read[:2] + own[:2], xp)
        proposed = xp.tanh(read[2] + reset * (own[2] + proposal_bias))
        states = (proposed + update * (states - proposed)) * _take(is_token, step)
        mixed.append(_take(product(states, mix), state_of))
    return mixed


def _take(values: Any, rows: NDArray[np.intp]) -> Any:
    if isinstance(values, np.ndarray):
        return values.take(rows, -2)
    # Unlike that of indexing, this gradient is the same on every run.
    return values.index_select(-2, values.new_tensor(rows, dtype=int))


def _logistic(values: Any, xp: Any) -> Any:
    # This is several times quicker than SciPy's expit.
    return 1 / (1 + np.exp(-values)) if xp is np else xp.sigmoid(values)
