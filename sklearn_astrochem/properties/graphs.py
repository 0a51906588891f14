"""Skeletons as the arrays that the learned estimate reads."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rdkit import Chem

from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.parsing import PERIODIC_TABLE
from sklearn_astrochem.molecules.species import ATOM, NON_METALS, read_atom, rings_of
from sklearn_astrochem.properties.geometry import nuclear_mass

Floats = NDArray[np.float32]

# The elements that the estimate has been trained on; one more column counts all others.
ELEMENTS = ("H", "C", "N", "O", "S", "Si", "P", "F", "Cl", "Na", "K", "Mg", "Ca", "Al", "Fe", "Ti")
_RING_SIZES = (3, 4, 5, 6, 7)
_MOST = 4  # hydrogens or neighbours told apart
_CIS = (Chem.BondStereo.STEREOZ, Chem.BondStereo.STEREOCIS)
_TRANS = (Chem.BondStereo.STEREOE, Chem.BondStereo.STEREOTRANS)


class Graphs(NamedTuple):
    """Molecules with the same number of nodes, which are the heavy atoms.

    `nodes` has shape (molecules, nodes, features), `steps` holds the bonds between each two nodes, `masses` each
    node's with its hydrogens, and `formulae` counts ELEMENTS and others, then flags cation, anion and radical.
    """

    nodes: Floats
    steps: Floats
    masses: Floats
    formulae: Floats


def batches(families: Sequence[Species], size: int = 128) -> list[tuple[NDArray[np.intp], Graphs]]:
    """Group main isotopologues by their number of nodes; return each batch's positions and arrays."""
    shapes = np.array([ATOM.sub("*", one.skeleton) for one in families], dtype=object)
    counts, found = np.array([shape.count("*") for shape in shapes]), []
    # Molecules of one shape go together, since they share their distances and rings.
    by_shape = np.argsort(shapes, kind="stable")
    for count in np.unique(counts).tolist():
        rows, most = by_shape[counts[by_shape] == count], max(1, min(size, 200_000 // count**2))
        for start in range(0, len(rows), most):
            chosen = rows[start : start + most]
            found.append((chosen, _graphs([families[row] for row in chosen], shapes[chosen], count)))
    return found


def _graphs(families: list[Species], shapes: NDArray[np.object_], size: int) -> Graphs:
    kind, kinds = pd.factorize(np.array(ATOM.findall("".join(one.skeleton for one in families)), dtype=object))
    atoms = np.array([_atom(text) for text in kinds], np.float32)[kind.reshape(-1, size)]
    shape, distinct = pd.factorize(shapes)
    steps, places = (np.array(arrays, np.float32)[shape] for arrays in zip(*map(_topology, distinct), strict=True))
    masses, numbers, hydrogens, own = atoms[..., 0], atoms[..., 1], atoms[..., 2], atoms[..., 3:]
    degrees = (steps == 1).sum(axis=2)
    charges = np.array([one.charge for one in families])
    counts = own[..., : len(ELEMENTS) + 1].sum(axis=1)
    counts[:, 0] += hydrogens.sum(axis=1)
    flags = np.column_stack(
        [charges.clip(0, 3), (-charges).clip(0, 3), ((numbers + hydrogens).sum(axis=1) - charges) % 2]
    )
    # Atoms that see the same masses at the same distances are equivalent, and their dipoles may cancel.
    views = np.einsum("mij,mj->mi", 1 / (1.3 + steps.astype(float)), np.sqrt(masses.astype(float))).round(8)
    is_unique = (views[:, :, None] == views[:, None]).sum(axis=2) == 1
    whole = np.column_stack(
        [flags, np.full(len(flags), 1 / size), is_unique.sum(axis=1) == 0, is_unique.sum(axis=1) == 1]
    )
    parts = [
        own,
        np.eye(_MOST + 1)[degrees.clip(max=_MOST)],
        places,
        is_unique[..., None],
        np.repeat(whole[:, None], size, 1),
    ]
    return Graphs(
        np.concatenate(parts, 2, dtype=np.float32), steps, masses, np.hstack([counts, flags], dtype=np.float32)
    )


def _topology(shape: str) -> tuple[Floats, Floats]:
    """Return the bonds between each two nodes; and for each node its rings by size, and its cis and trans bonds."""
    graph = Chem.MolFromSmiles(shape, sanitize=False)
    size = graph.GetNumAtoms()
    places = np.zeros((size, len(_RING_SIZES) + 2), np.float32)
    for ring in rings_of(graph):
        column = min(len(ring), _RING_SIZES[-1]) - _RING_SIZES[0]
        for node in ring:
            places[node, column] += 1
    if "=" in shape:
        _mark_stereo(graph, places[:, -2:])
    return Chem.GetDistanceMatrix(graph).clip(max=size), places


@lru_cache(maxsize=1024)
def _atom(text: str) -> list[float]:
    """Return a node's mass, atomic number and hydrogens, and then its features."""
    _, element, count = read_atom(text)
    number = PERIODIC_TABLE.GetAtomicNumber(element)
    return [
        nuclear_mass(element) + count * nuclear_mass("H"),
        number,
        count,
        *(element == one for one in ELEMENTS),
        element not in ELEMENTS,
        *(min(count, _MOST) == one for one in range(_MOST + 1)),
        element not in NON_METALS,
        PERIODIC_TABLE.GetNOuterElecs(number) / 4 - 1,
        PERIODIC_TABLE.GetRcovalent(number) - 0.75,
    ]


def _mark_stereo(graph: Chem.Mol, marks: Floats) -> None:
    graph.UpdatePropertyCache(strict=False)
    Chem.SetBondStereoFromDirections(graph)
    for bond in graph.GetBonds():
        marks[[bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()]] += [bond.GetStereo() in _CIS, bond.GetStereo() in _TRANS]
