"""SELFIES tokens, split into fields so that no element, isotope or charge is unknown."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import selfies
from numpy.typing import NDArray

from sklearn_astrochem.molecules.parsing import ELEMENTS, MAX_CHARGE, PERIODIC_TABLE

SYMBOLS = ("pad", *ELEMENTS, "start", "Branch", "Ring", "digit", ".", "mask")
BONDS = ("", "=", "/", "\\")
STEREO = ("", "@", "@@")
_MAX_SHIFT = 64

# The size of each field. The coarse `rare` and `sign` carry what training learned over to
# masses and charges that it never saw.
FIELDS = {
    "symbol": len(SYMBOLS),
    "bond": len(BONDS),
    "hydrogens": 8,
    "number": 16,
    "stereo": len(STEREO),
    "rare": 3,
    "mass_shift": 2 * _MAX_SHIFT,
    "sign": 3,
    "charge": 2 * MAX_CHARGE + 1,
}
VOCABULARY = {"symbols": list(SYMBOLS), "bonds": list(BONDS), "stereo": list(STEREO), "fields": FIELDS}

# SELFIES writes the size of a branch or ring in base 16, with these symbols as its digits.
_DIGITS = (
    "[C] [Ring1] [Ring2] [Branch1] [=Branch1] [#Branch1] [Branch2] [=Branch2] [#Branch2] [O] [N] [=N] [=C] [#C] [S] [P]"
).split()
_SYMBOL = re.compile(r"\[[^\]]*\]|\.")
_PARTS = re.compile(r"\[([-=/\\]*)(?:(Branch|Ring)(\d)|(\d*)([A-Z][a-z]?)(@*)(?:H(\d+))?)\]")
# The selfies package lacks these elements, so they pass through it as carbon of mass 1000 Z + A.
_NEWEST_ELEMENTS = re.compile(r"(\d*)(Nh|Mc|Ts|Og)")

Token = bytes


def _token(symbol: str, **fields: int) -> Token:
    """Pack one byte a field; negative values count from the end of their field."""
    fields["symbol"] = SYMBOLS.index(symbol)
    return bytes(fields.get(name, 0) % size for name, size in FIELDS.items())


MASK = np.frombuffer(_token("mask"), np.uint8)
_DIGIT_TOKENS = {symbol: _token("digit", number=value) for value, symbol in enumerate(_DIGITS)}


@lru_cache(maxsize=256)
def _start(charge: int) -> Token:
    return _token("start", sign=int(np.sign(charge)), charge=charge)


@lru_cache(maxsize=4096)
def _read_symbol(symbol: str) -> tuple[Token, int]:
    """Return a symbol's token, and how many digits follow it."""
    parts = _PARTS.fullmatch(symbol)
    if parts is None:
        return _token(symbol), 0
    marks, link, digits, mass, element, stereo, hydrogens = parts.groups()
    bond = BONDS.index(marks.strip("-")[:1])
    if link:
        return _token(link, bond=bond, number=int(digits)), int(digits)
    number, mass = divmod(int(mass or 0), 1000)
    element = SYMBOLS[number] if number else element
    shift = mass - PERIODIC_TABLE.GetMostCommonIsotope(element) if mass else 0
    token = _token(
        element,
        bond=bond,
        hydrogens=min(int(hydrogens or 0), FIELDS["hydrogens"] - 1),
        stereo=STEREO.index(stereo),
        rare=int(np.sign(shift)),
        mass_shift=shift,
    )
    return token, 0


def tokenize(skeleton: str, charge: int) -> bytes:
    """Write a skeleton as SELFIES, and return its packed tokens after one for the net charge."""
    tokens, digits = [_start(charge)], 0
    skeleton = _NEWEST_ELEMENTS.sub(lambda atom: f"{SYMBOLS.index(atom[2])}{atom[1]:0>3}C", skeleton)
    # Skeletons have no formal charges, so the valence rules do not apply. Nothing is decoded.
    for symbol in _SYMBOL.findall(selfies.encoder(skeleton, strict=False)):
        token, digits = (_DIGIT_TOKENS[symbol], digits - 1) if digits else _read_symbol(symbol)
        tokens.append(token)
    return b"".join(tokens)


def pad(sequences: Sequence[bytes]) -> NDArray[np.uint8]:
    """Stack sequences into an array of shape (molecules, tokens, fields), padded with zeros."""
    width = max(map(len, sequences))
    packed = bytearray().join(sequence.ljust(width, b"\0") for sequence in sequences)
    return np.frombuffer(packed, np.uint8).reshape(len(sequences), -1, len(FIELDS))


def similar_lengths(sequences: Sequence[bytes], batch_size: int) -> list[list[int]]:
    """Group positions into bounded batches in which padding at most doubles the work."""
    batches: list[list[int]] = []
    for position in sorted(range(len(sequences)), key=lambda position: -len(sequences[position])):
        batch = batches[-1] if batches else []
        if 0 < len(batch) < batch_size and 2 * len(sequences[position]) > len(sequences[batch[0]]):
            batch.append(position)
        else:
            batches.append([position])
    return batches
