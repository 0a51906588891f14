"""The encoding half of the network. The same code runs on NumPy arrays, and on torch's for training or a GPU."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_astrochem.vicgae.tokens import FIELDS, OFFSETS, pad, similar_lengths

HIDDEN_SIZE = 96
# A sum over tokens is divided by this, to be of about the size of their mean.
_TYPICAL_LENGTH = 8
# A GRU's weights are three blocks of rows: for its reset gate, its update gate, and the state that it proposes.
_BLOCKS = 3, HIDDEN_SIZE, -1


def encode(weights: Mapping[str, Any], sequences: Sequence[bytes], batch_size: int, xp: Any = np) -> Any:
    """Return one vector for each sequence of tokens. `xp` is numpy or torch, whichever holds the weights."""
    batches = similar_lengths(sequences, batch_size)
    vectors = xp.concatenate([_pool(weights, pad([sequences[i] for i in batch]), xp) for batch in batches])
    return vectors[np.argsort(np.concatenate(batches))]


def _pool(weights: Mapping[str, Any], tokens: NDArray[np.uint8], xp: Any) -> Any:
    """Read a padded batch in both directions. The sum over its tokens keeps track of size, and the mean of character.

    Arrays have the shape (steps, features, molecules), so that each gate is one block of memory.
    """
    fields = weights["fields"]
    kinds, chosen, present = (
        xp.asarray(values, dtype=fields.dtype, device=fields.device)
        for values in (*_distinct(tokens), tokens[..., 0].T[:, None] > 0)
    )
    embedded, steps = (kinds @ fields).T, list(zip(chosen, present, strict=True))
    forwards = _gru(weights, "forwards", embedded, steps, xp)
    backwards = _gru(weights, "backwards", embedded, steps[::-1], xp)[::-1]
    total = sum(
        (weights["mix.weight"] @ xp.concatenate(states) + weights["mix.bias"][:, None]).clip(0, None) * is_present
        for *states, is_present in zip(forwards, backwards, present, strict=True)
    )
    pooled = xp.concatenate([total / _TYPICAL_LENGTH, total / present.sum(0)])
    return pooled.T @ weights["project.weight"].T + weights["project.bias"]


def _distinct(tokens: NDArray[np.uint8]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return the field values of each distinct token, and which token each molecule has at each step, both one-hot."""
    distinct, codes = np.unique(tokens.view(f"V{len(FIELDS)}").ravel(), return_inverse=True)
    kinds = np.zeros((len(distinct), OFFSETS[-1]), bool)
    np.put_along_axis(kinds, distinct.view(np.uint8).reshape(-1, len(FIELDS)) + OFFSETS[:-1], True, axis=1)
    by_step = np.ascontiguousarray(codes.reshape(tokens.shape[:2]).T)
    return kinds, by_step[:, None] == np.arange(len(distinct))[:, None]


def _gru(weights: Mapping[str, Any], name: str, embedded: Any, steps: list[tuple[Any, Any]], xp: Any) -> list[Any]:
    """Return a GRU's state after each step. Padding leaves it at zero."""
    # A batch has few distinct tokens, so what each gives the gates is worked out once.
    by_token = weights[f"{name}.weight_ih_l0"] @ embedded + weights[f"{name}.bias_ih_l0"][:, None]
    recurrent, bias = weights[f"{name}.weight_hh_l0"], weights[f"{name}.bias_hh_l0"].reshape(_BLOCKS)
    # The gates only add up their two biases, so that is done here too.
    reset_bias, update_bias, proposal_bias = bias
    by_token = by_token + xp.concatenate([reset_bias, update_bias, xp.zeros_like(proposal_bias)])
    state, states = xp.zeros_like(proposal_bias), []
    for chosen, is_present in steps:
        read_reset, read_update, read_proposal = (by_token @ chosen).reshape(_BLOCKS)
        own_reset, own_update, own_proposal = (recurrent @ state).reshape(_BLOCKS)
        reset, update = _logistic(read_reset + own_reset, xp), _logistic(read_update + own_update, xp)
        proposed = xp.tanh(read_proposal + reset * (own_proposal + proposal_bias))
        state = (proposed + update * (state - proposed)) * is_present
        states.append(state)
    return states


def _logistic(values: Any, xp: Any) -> Any:
    if xp is not np:
        return xp.sigmoid(values)
    with np.errstate(over="ignore"):  # Several times quicker than SciPy's expit.
        return 1 / (1 + np.exp(-values))
