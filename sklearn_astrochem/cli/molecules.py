"""The molecules that a command is given."""

from argparse import Namespace

import pandas as pd

from sklearn_astrochem import datasets
from sklearn_astrochem._tables import quote
from sklearn_astrochem.catalogue.comparing import describe, either_way, labels_to_smiles
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.cli.output import say
from sklearn_astrochem.molecules import Unreadable, read_molecules
from sklearn_astrochem.molecules.spelling import to_smiles

_PROBLEMS_SHOWN = 20


def typed_molecules(texts: list[str], args: Namespace, *, labels_first: bool = False) -> list[str]:
    """Return SMILES for the bare arguments, and for those after --label and --smiles.

    A bare argument that could be a label or SMILES is refused, unless `labels_first`.
    """
    catalogue = Catalogue.of(args.catalogue)
    readings = either_way(texts, catalogue)
    if labels_first:
        readings = [(None if label else smiles, label) for smiles, label in readings]
    problems = [
        f"{text} is {describe(str(label), catalogue)} as a label, but {describe(smiles, catalogue)} as SMILES. "
        f"Write --label {text} or --smiles {text}."
        for text, (smiles, label) in zip(texts, readings, strict=True)
        if smiles and label
    ]
    molecules = [smiles or label for smiles, label in readings] + labels_to_smiles(args.label, catalogue)
    problems += [f"{quote(one)} {one.cause}." for one in molecules if isinstance(one, Unreadable)]
    if problems:
        raise ValueError("\n".join(problems))
    return [*map(str, molecules), *read_molecules(args.smiles).row_smiles()]


def listed_molecules(args: Namespace) -> pd.Series | None:
    """Read the file of candidates as SMILES, and say which rows are bad. Those stay, so that results list them."""
    if not args.candidates:
        return None
    molecules = read_molecules(datasets.read_candidates(args.candidates, catalogue=args.catalogue), errors="nan")
    values = molecules.values
    for position, cause in list(molecules.problems.items())[:_PROBLEMS_SHOWN]:
        say(f"Row {values.index[position]} of {args.candidates}: {quote(values.iloc[position])} {cause}")
    if not molecules.species:
        raise ValueError(f"{args.candidates} holds no readable molecule.")
    if molecules.notation == "smiles":
        return values
    smiles = [
        to_smiles(molecules.species[code]) if code >= 0 else Unreadable(text, molecules.problems[position])
        for position, (code, text) in enumerate(zip(molecules.codes, values, strict=True))
    ]
    return pd.Series(smiles, values.index, object)
