"""The learned estimate of any molecule's properties."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from rdkit import Chem
from scipy.special import expit, softmax

from sklearn_astrochem.molecules import Species
from sklearn_astrochem.properties.geometry import nuclear_mass
from sklearn_astrochem.properties.graphs import ELEMENTS, Floats, Graphs, batches
from sklearn_astrochem.properties.network import ENERGY_UNIT, LEVELS, forward, lowest_energy
from sklearn_astrochem.properties.record import CONSTANTS, DIPOLES, LEARNED, blank_records, total_dipole

WEIGHTS_PATH = Path(__file__).with_name("estimate.safetensors")
# Errors are multiplied by this for elements or sizes that training never saw.
_UNTRAINED, _LARGEST_TRAINED = 3, 26
# A methyl polyyne or cyanopolyyne is a symmetric top. A stray dipole across its axis would give it bright false lines.
_METHYL_ROD = re.compile(r"\[CH3\](?:\[C\]\[C\])*\[C\]\[(?:N|CH)\]|\[(?:N|CH)\]\[C\](?:\[C\]\[C\])*\[CH3\]")


@cache
def shipped_weights() -> Mapping[str, Floats]:
    """Return the network's weights, read once a process."""
    return safetensors.numpy.load_file(WEIGHTS_PATH)


def estimate(species: Sequence[Species], weights: Mapping[str, Floats] | None = None) -> np.ndarray:
    """Return a record for each species, whose `isomer_gap` is from the estimated best isomer, and may be negative."""
    weights, records = weights or shipped_weights(), blank_records(len(species))
    for rows, graphs in batches([one.family for one in species]):
        records[rows] = _estimate_batch(graphs, weights)
    for record, one in zip(records, species, strict=True):
        if one.is_isotopologue:
            heavier = _rough_inertia(one) / _rough_inertia(one.family)
            for name in CONSTANTS:
                record[name] /= heavier
        if not one.charge and _METHYL_ROD.fullmatch(one.parent_skeleton):
            record["mu_b"] = record["mu_c"] = 0
    return records


def _estimate_batch(graphs: Graphs, weights: Mapping[str, Floats]) -> np.ndarray:
    count, size = graphs.masses.shape
    out = forward(weights, graphs, np.tile(np.eye(len(LEVELS), dtype=np.float32)[0], (count, 1)))
    records, n_atoms = blank_records(count), graphs.formulae[:, : len(ELEMENTS) + 1].sum(axis=1)
    degrees = (graphs.steps == 1).sum(axis=2)
    # At most a hydrogen at each end of an unbranched chain.
    could_be_linear = (degrees.max(axis=1) <= 2) & (graphs.steps.max(axis=(1, 2)) == size - 1) & (n_atoms <= size + 2)
    is_linear, is_atom = (could_be_linear & (out.is_linear > 0)) | (n_atoms == 2), n_atoms == 1

    # Reading a chain's masses from either end gives the same order.
    along = np.take_along_axis(
        graphs.masses, np.argsort(graphs.steps[np.arange(count), graphs.steps.sum(axis=2).argmax(axis=1)]), 1
    )
    is_palindrome = (along == along[:, ::-1]).all(axis=1) & (size > 1)

    b_over_a = np.where(is_linear, 0, expit(out.b_over_a).clip(1e-4))
    b_over_c = 1 + b_over_a * expit(out.planarity)
    records["C"] = np.where(is_atom, np.inf, np.exp(out.log_b_plus_c) / (1 + b_over_c))
    records["B"] = records["C"] * b_over_c
    records["A"] = np.where(is_linear, np.inf, records["B"] / b_over_a.clip(1e-4))
    shares = np.where(is_linear[:, None], [1, 0, 0], softmax(out.shares, axis=1))
    for name, share in zip(DIPOLES, shares.T, strict=True):
        records[name] = np.where(is_atom | (is_linear & is_palindrome), 0, out.dipole * np.sqrt(share))
    records["energy"] = out.energy * ENERGY_UNIT
    records["isomer_gap"] = (out.energy - lowest_energy(weights, graphs.formulae)) * ENERGY_UNIT
    records["multiplicity"] = np.where(graphs.formulae[:, -1], 2, np.where(out.is_triplet > 0, 3, 1))

    is_untrained = (
        (graphs.formulae[:, len(ELEMENTS)] > 0) | (size > _LARGEST_TRAINED) | (graphs.steps == size).any(axis=(1, 2))
    )
    errors = np.exp(out.errors.clip(-6, 3)) * weights["error_scales"] * np.where(is_untrained, _UNTRAINED, 1)[:, None]
    records["energy_error"], records["dipole_error"], records["constants_error"] = (errors * [ENERGY_UNIT, 1, 1]).T
    records["dipole_error"] *= total_dipole(records) > 0
    records["dipole_origin"] = records["constants_origin"] = LEARNED
    return records


def _rough_inertia(species: Species) -> float:
    graph = Chem.AddHs(species.graph())
    masses = np.array([nuclear_mass(atom.GetSymbol(), atom.GetIsotope()) for atom in graph.GetAtoms()])
    return float(masses @ Chem.GetDistanceMatrix(graph).clip(max=len(masses)) ** 2 @ masses / masses.sum()) or 1
