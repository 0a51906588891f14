"""SELFIES tokens, split into fields so that no element, isotope or charge is unknown."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import selfies
from numpy.typing import NDArray

from sklearn_astrochem.molecules.parsing import ELEMENTS, MAX_CHARGE, PERIODIC_TABLE
from sklearn_astrochem.molecules.selfies_rules import encode_selfies
from sklearn_astrochem.molecules.species import ATOM, read_atom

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
# Where each field starts, in a row that holds the values of all.
OFFSETS = np.cumsum([0, *FIELDS.values()])
VOCABULARY = {"symbols": list(SYMBOLS), "bonds": list(BONDS), "stereo": list(STEREO), "fields": FIELDS}

_ALL_BUT_STEREO = re.compile(r"\[[^\]@]*|H\d*")
_SYMBOL_PARTS = re.compile(r"\[([-=/\\]*)(?:(Branch|Ring)(\d)|C(@*)(?:H0)?)\]")
# SELFIES writes the size of a branch or ring in base 16, with these symbols as its digits.
_DIGITS = (
    "[C] [Ring1] [Ring2] [Branch1] [=Branch1] [#Branch1] [Branch2] [=Branch2] [#Branch2] [O] [N] [=N] [=C] [#C] [S] [P]"
).split()

Token = bytes


@lru_cache(maxsize=1024)
def _token(symbol: str, **fields: int) -> Token:
    """Pack one byte a field; negative values count from the end of their field."""
    fields["symbol"] = SYMBOLS.index(symbol)
    return bytes(fields.get(name, 0) % size for name, size in FIELDS.items())


MASK = np.frombuffer(_token("mask"), np.uint8)


def tokenize(skeleton: str, charge: int) -> bytes:
    """Return the packed SELFIES tokens of a skeleton, after one for the net charge.

    Branches and rings do not depend on the elements, and many molecules share them. So the slow
    encoding is done once for each shape, in carbon, and the real atoms are then filled in.
    """
    slots, ending = _template(_ALL_BUT_STEREO.sub("", skeleton))
    atoms = ATOM.findall(skeleton)
    tokens = [before + _atom(atom, bond, stereo) for atom, (before, bond, stereo) in zip(atoms, slots, strict=True)]
    return _start(charge) + b"".join(tokens) + ending


@lru_cache(maxsize=16_384)
def _template(shape: str) -> tuple[list[tuple[bytes, int, int]], bytes]:
    """Return each atom's preceding tokens, bond and stereo, and the tokens after the last atom."""
    slots, pending = [], b""
    symbols = selfies.split_selfies(encode_selfies(re.sub(r"@*\]", r"[C\g<0>", shape)))
    for symbol in symbols:
        parts = _SYMBOL_PARTS.fullmatch(symbol)
        if parts is None:
            pending += _token(symbol)
            continue
        marks, link, digits, stereo = parts.groups()
        bond = BONDS.index(marks.strip("-")[:1])
        if link:
            pending += _token(link, bond=bond, number=int(digits))
            pending += b"".join(_token("digit", number=_DIGITS.index(next(symbols))) for _ in range(int(digits)))
        else:
            slots.append((pending, bond, STEREO.index(stereo)))
            pending = b""
    return slots, pending


@lru_cache(maxsize=4096)
def _atom(text: str, bond: int, stereo: int) -> Token:
    mass, element, hydrogens = read_atom(text)
    shift = mass - PERIODIC_TABLE.GetMostCommonIsotope(element) if mass else 0
    count = min(hydrogens, FIELDS["hydrogens"] - 1)
    return _token(element, bond=bond, hydrogens=count, stereo=stereo, rare=int(np.sign(shift)), mass_shift=shift)


@lru_cache(maxsize=256)
def _start(charge: int) -> Token:
    return _token("start", sign=int(np.sign(charge)), charge=charge)


def pad(sequences: Sequence[bytes]) -> NDArray[np.uint8]:
    """Stack sequences into an array of shape (molecules, tokens, fields), padded with zeros."""
    width = max(map(len, sequences))
    packed = bytearray().join(sequence.ljust(width, b"\0") for sequence in sequences)
    return np.frombuffer(packed, np.uint8).reshape(len(sequences), -1, len(FIELDS))


def similar_lengths(sequences: Sequence[bytes], batch_size: int) -> list[list[int]]:
    """Group positions into bounded batches in which padding at most doubles the work, and beginnings are alike."""
    batches: list[list[int]] = []
    for position in sorted(
        range(len(sequences)), key=lambda position: (-len(sequences[position]), sequences[position])
    ):
        batch = batches[-1] if batches else []
        if 0 < len(batch) < batch_size and 2 * len(sequences[position]) > len(sequences[batch[0]]):
            batch.append(position)
        else:
            batches.append([position])
    return batches
