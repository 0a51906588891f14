"""Calls into selfies under its default valence rules, whatever rules the rest of the process has set."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import selfies

_lock = threading.RLock()
_DEFAULT = selfies.get_preset_constraints("default")


@contextmanager
def default_rules() -> Iterator[None]:
    """Use the default rules for a while, then put back the caller's."""
    with _lock:
        rules = selfies.get_semantic_constraints()
        if rules == _DEFAULT:
            yield
            return
        selfies.set_semantic_constraints(_DEFAULT)
        try:
            yield
        finally:
            selfies.set_semantic_constraints(rules)


def decode_selfies(text: str) -> str:
    """Return the SMILES of a SELFIES string."""
    with default_rules():
        return selfies.decoder(text)


def encode_selfies(smiles: str) -> str:
    """Return the SELFIES of kekulised SMILES. No valence is checked, so no rule matters."""
    return selfies.encoder(smiles, strict=False)
