"""The graph network behind the learned estimate. The same code runs on NumPy arrays, and on torch's for training."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sklearn_astrochem._arrays import product
from sklearn_astrochem.properties.geometry import INERTIA
from sklearn_astrochem.properties.graphs import Graphs

WIDTH, LAYERS, CHARGES = 80, 4, 8
# The levels of theory whose values the network can give. They share all but its last layers.
LEVELS = ("DFT", "QM9", "xTB")
ENERGY_UNIT = 100  # kJ/mol


class Outputs(NamedTuple):
    """The network's outputs for each molecule; all but the first three are logits or logarithms."""

    energy: Any  # in ENERGY_UNIT
    dipole: Any  # debye
    log_b_plus_c: Any
    shares: Any  # of the squared dipole, along a, b and c
    b_over_a: Any
    planarity: Any  # (B/C - 1) / (B/A), which is 1 for a flat molecule and 0 for a prolate top
    is_linear: Any
    is_triplet: Any
    errors: Any  # of the first three


def shapes(n_features: int, n_formula: int) -> dict[str, tuple[int, int]]:
    """Return the inputs and outputs of each linear layer."""
    layers = {"embed": (n_features, WIDTH)}
    for layer in range(LAYERS):
        layers |= {f"gather{layer}": (5 * WIDTH, WIDTH), f"update{layer}": (WIDTH, WIDTH)}
    return layers | {
        "atom": (WIDTH + len(LEVELS), WIDTH),
        "atom_out": (WIDTH, 1 + CHARGES),
        "whole": (2 * WIDTH + 2 * CHARGES + 2, 2 * WIDTH),
        "whole_hidden": (2 * WIDTH, WIDTH),
        "whole_out": (WIDTH, 12),
        "elements": (n_formula, len(LEVELS)),
        "floor": (2 * n_formula, 2 * WIDTH),
        "floor_hidden": (2 * WIDTH, WIDTH),
        "floor_out": (WIDTH, 1),
    }


def forward(weights: Mapping[str, Any], graphs: Graphs, level: Any, xp: Any = np) -> Outputs:
    """Run the network on one batch. `level` is one-hot over LEVELS, and `xp` is numpy or torch."""
    steps, masses, size = graphs.steps, graphs.masses, graphs.steps.shape[1]
    ones = xp.ones_like(steps)
    # Each atom receives messages from its neighbours, from theirs, from alternate atoms along a chain, and from the
    # whole molecule.
    mixers = [ones * (steps == 1), ones * (steps == 2) / 2, (1 - 2 * (steps % 2)) / (1 + steps / 4) / 2, ones / size]
    state = _layer(weights, "embed", graphs.nodes)
    for layer in range(LAYERS):
        heard = xp.concatenate([state, *(mixer @ state for mixer in mixers)], 2)
        state = state + _layer(weights, f"update{layer}", _relu(_layer(weights, f"gather{layer}", heard)))
    atoms = _relu(_layer(weights, "atom", xp.concatenate([state, ones[:, :, :1] * level[:, None]], 2)))
    per_atom = _layer(weights, "atom_out", atoms)

    # The dipoles that learned charges would have on a straight and on a randomly bent skeleton.
    charges = per_atom[..., 1:] - per_atom[..., 1:].mean(1)[:, None]
    spans = [(abs((charges * (metric @ charges)).sum(1)) / 2 + 1e-4) ** 0.5 for metric in (steps**2, steps)]
    log_inertia = xp.log((masses * ((steps**2) @ masses[..., None])[..., 0]).sum(1) / masses.sum(1) / 2 + 2)
    sizes = xp.stack([log_inertia / 3 - 1.5, ones[:, 0, 0] * float(np.log(size)) - 1.5], 1)
    whole = xp.concatenate([atoms.mean(1), xp.amax(atoms, 1), *spans, sizes], 1)
    out = _layer(weights, "whole_out", _relu(_layer(weights, "whole_hidden", _relu(_layer(weights, "whole", whole)))))
    return Outputs(
        energy=per_atom[..., 0].sum(1) + (_layer(weights, "elements", graphs.formulae) * level).sum(1),
        dipole=abs(out[:, 0] + spans[0][:, 0]),
        log_b_plus_c=out[:, 1] + float(np.log(INERTIA)) - log_inertia,
        shares=out[:, 2:5],
        b_over_a=out[:, 5],
        planarity=out[:, 6],
        is_linear=out[:, 7],
        is_triplet=out[:, 8],
        errors=out[:, 9:],
    )


def lowest_energy(weights: Mapping[str, Any], formulae: Any, xp: Any = np) -> Any:
    """Estimate the energy of each formula's most stable isomer, in ENERGY_UNIT."""
    hidden = _relu(_layer(weights, "floor", xp.concatenate([formulae / 4, formulae.clip(0, 1)], 1)))
    hidden = _relu(_layer(weights, "floor_hidden", hidden))
    return _layer(weights, "floor_out", hidden)[:, 0] + _layer(weights, "elements", formulae)[:, 0]


def _layer(weights: Mapping[str, Any], name: str, values: Any) -> Any:
    flat = product(values.reshape(-1, values.shape[-1]), weights[f"{name}.weight"])
    flat += weights[f"{name}.bias"]
    return flat.reshape(*values.shape[:-1], -1)


def _relu(values: Any) -> Any:
    return values.clip(0, None)
