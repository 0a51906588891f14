"""Turn one SMILES string, SELFIES string or RDKit molecule into a checked structure."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import selfies
from rdkit import Chem, rdBase

from sklearn_astrochem.molecules.selfies_rules import decode_selfies, encode_selfies

NOTATIONS = ("smiles", "selfies")
MAX_ATOMS = 250
MAX_RINGS = 130
MAX_CHARGE = 99
MAX_CHARACTERS = 10_000
# RDKit is quicker when it takes one step on this many molecules before the next step.
RUN = 64

PERIODIC_TABLE = Chem.GetPeriodicTable()
ELEMENTS = tuple(map(PERIODIC_TABLE.GetElementSymbol, range(1, 119)))

_AS_WRITTEN = Chem.SmilesParserParams()
_AS_WRITTEN.sanitize = _AS_WRITTEN.removeHs = False
_AS_WRITTEN.parseName = _AS_WRITTEN.allowCXSMILES = False

# Isotopes, hydrogen atoms and atom maps can each be written in several ways.
_NEEDS_TIDYING = re.compile(r"\[\d|\[H(?![a-z])|:\d+\]")
_STEREO = re.compile(r"[@/\\]")
_QUERY = re.compile(r"[*~]|\[\d*#")
_HUGE_NUMBER = re.compile(r"[+-]\d{3,}[\]:]|\[\d{4}")
_SELFIES_SYMBOLS = re.compile(r"(?:\[[^\[\]]+\]|\.)+")
_SELFIES_PARTS = re.compile(r"\[([=#]?)[-/\\]*(?:(Branch|Ring)(\d)|\d*([A-Z][a-z]?))")
_LOG_LOCK = threading.RLock()


class MoleculeError(ValueError):
    """One molecule cannot be read. The message continues the sentence "<input> ..."."""


@dataclass(frozen=True)
class Unreadable:
    """Stands in a list of molecules for text that is already known to be none, so that its row is kept."""

    text: str
    cause: str

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return repr(self.text)


@contextmanager
def quiet_rdkit() -> Iterator[None]:
    """Silence RDKit's log, then restore it. The lock keeps threads from restoring it out of turn."""
    with _LOG_LOCK, rdBase.BlockLogs():
        yield


def parse(value: Any, notation: str = "smiles") -> Chem.Mol:
    """Return a new sanitised molecule, or raise MoleculeError."""
    if isinstance(value, Unreadable):
        raise MoleculeError(value.cause)
    if isinstance(value, Chem.Mol):
        _check_size(value)
        return _parse_smiles(Chem.MolToSmiles(value))
    if not isinstance(value, str):
        import pandas as pd  # Workers that only parse start sooner without it.

        missing = pd.api.types.is_scalar(value) and pd.isna(value)
        raise MoleculeError("is missing" if missing else "is neither text nor an RDKit molecule")
    text = value.strip()
    if len(text) > MAX_CHARACTERS:
        raise MoleculeError(f"is longer than the limit of {MAX_CHARACTERS} characters")
    if not (text.isascii() and text.isprintable()) or " " in text:
        raise MoleculeError("holds a space or a character that no structure has")
    return _parse_smiles(_decode_selfies(text) if text and notation == "selfies" else text)


def _parse_smiles(text: str) -> Chem.Mol:
    if not text:
        raise MoleculeError("is empty")
    if _QUERY.search(text):
        hint = "; for SELFIES, set notation='selfies'" if "[#" in text else ""
        raise MoleculeError(f"holds a wildcard or query{hint}")
    if "@" in text and re.search("@(SP|TB|OH)", text):
        raise MoleculeError("has stereochemistry other than E/Z and tetrahedral, which is not supported")
    mol = Chem.MolFromSmiles(text, _AS_WRITTEN)
    if mol is None:
        hint = "; for SELFIES, set notation='selfies'" if re.search(r"\[=|Branch|Ring", text) else ""
        raise MoleculeError(f"is not valid SMILES{hint}")
    _check_size(mol)
    charge = Chem.GetFormalCharge(mol)
    # RDKit wraps large charges and masses around, so they are checked in the text.
    if abs(charge) > MAX_CHARGE or _HUGE_NUMBER.search(text):
        raise MoleculeError("has an impossible charge or mass")
    try:
        Chem.SanitizeMol(mol)
        if _NEEDS_TIDYING.search(text):
            mol = _tidy(mol)
    except (ValueError, RuntimeError) as error:
        raise MoleculeError(f"is not a possible structure ({str(error).splitlines()[0]})") from None
    if Chem.GetFormalCharge(mol) != charge:
        raise MoleculeError("puts a charge on a terminal hydrogen; write it on the other atom")
    if _STEREO.search(text):
        Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    return mol


def _check_size(mol: Chem.Mol) -> None:
    atoms = mol.GetNumAtoms()
    if atoms > MAX_ATOMS and (mol.GetNumHeavyAtoms() > MAX_ATOMS or atoms > 4 * MAX_ATOMS):
        raise MoleculeError(f"is larger than the limit of {MAX_ATOMS} heavy atoms")
    if mol.GetNumBonds() - atoms + 1 > MAX_RINGS:
        raise MoleculeError(f"has more than the limit of {MAX_RINGS} rings")


def _tidy(mol: Chem.Mol) -> Chem.Mol:
    """Drop atom maps and labels of the main isotope, and write hydrogen in one way."""
    for atom in mol.GetAtoms():
        atom.SetAtomMapNum(0)
        element, mass = atom.GetAtomicNum(), atom.GetIsotope()
        if mass == PERIODIC_TABLE.GetMostCommonIsotope(element):
            atom.SetIsotope(0)
        elif mass and not PERIODIC_TABLE.GetMassForIsotope(element, mass):
            raise ValueError(f"there is no isotope {mass}{atom.GetSymbol()}")
    # With every hydrogen an atom, [HH] is [H][H] and [H]/C=C/[H] is seen to have no stereo.
    mol = Chem.AddHs(mol)
    Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    return Chem.RemoveHs(mol)


def _decode_selfies(text: str) -> str:
    """Decode SELFIES, refusing a string that the valence rules would turn into something else."""
    try:
        if not _SELFIES_SYMBOLS.fullmatch(text):
            raise MoleculeError("is not valid SELFIES; for SMILES, set notation='smiles'")
        smiles = decode_selfies(text)
        faithful = not smiles or _atoms_and_rings(text) == _atoms_and_rings(encode_selfies(smiles))
    except selfies.DecoderError, selfies.EncoderError, RecursionError, IndexError:
        raise MoleculeError("is not valid SELFIES") from None
    if not faithful:
        raise MoleculeError(f"breaks SELFIES' valence rules, which would cut it to {smiles[:60]}")
    return smiles


def _atoms_and_rings(text: str) -> list[tuple[str, str]]:
    """List the (bond, atom or ring) pairs that a SELFIES string asks for."""
    asked, digits = [], 0
    for bond, link, length, element in _SELFIES_PARTS.findall(text):
        if digits:
            digits -= 1
            continue
        digits = int(length or 0)
        if link != "Branch":
            asked.append((bond, element or link))
    return sorted(asked)
