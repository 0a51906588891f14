"""Train the learned estimate on QM9 and on our own calculations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch.nn import functional
from tqdm import trange

from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.properties import network
from sklearn_astrochem.properties.calculation import DFT, Calculation
from sklearn_astrochem.properties.estimate import estimate
from sklearn_astrochem.properties.geometry import record_from_calculation
from sklearn_astrochem.properties.graphs import Floats, Graphs, batches
from sklearn_astrochem.properties.record import CONSTANTS, DIPOLES, blank_records, total_dipole

_HARTREE = 2625.5  # kJ/mol
_BATCH, _SIZES_A_STEP = 24, 3
# The share of each step's molecules that comes from each of network.LEVELS.
_LEVEL_SHARES = np.array([0.22, 0.43, 0.35])
# QM9 has few small molecules and space many, so larger ones are sampled.
_QM9_LARGE = 20_000
# Typical errors of the energy, dipole and log(B + C), which put their losses on one scale.
_TYPICAL = torch.tensor([0.25, 0.6, 0.1])
_HELD_OUT = 0.15
_FLOOR_QUANTILE = 0.2


class Examples(NamedTuple):
    """Molecules, their records, and the position in network.LEVELS of what calculated each."""

    species: list[Species]
    records: np.ndarray
    levels: np.ndarray

    def take(self, chosen: Any) -> Examples:
        """Return those where `chosen` holds."""
        return Examples(
            [self.species[row] for row in np.flatnonzero(chosen)], self.records[chosen], self.levels[chosen]
        )


def examples(calculations: Sequence[Calculation], qm9: pd.DataFrame, exclude: set[Species]) -> Examples:
    """Join our calculations to a sample of QM9, without the molecules in `exclude`, whatever their stereochemistry."""
    own = read_molecules([one.smiles for one in calculations]).per_row()
    own_records = np.array([record_from_calculation(*pair) for pair in zip(calculations, own, strict=True)])
    is_small = qm9["SMILES"].str.count("[A-GI-Za-z]") <= 7
    qm9 = pd.concat([qm9[is_small], qm9[~is_small].sample(min(_QM9_LARGE, (~is_small).sum()), random_state=0)])
    molecules = read_molecules(qm9["SMILES"], errors="nan")
    qm9, records = qm9[molecules.codes >= 0], blank_records(int((molecules.codes >= 0).sum()))
    for name in CONSTANTS:
        records[name] = qm9[f"Rot{name}_GHz"] * 1e3
    records["A"][(records["A"] == 0) | (records["A"] > 1e8)] = np.inf
    records["mu_a"] = qm9["Dipole_debye"]
    records["energy"] = (qm9["InternalEnergy_0K_au"] - qm9["ZPVE_au"]) * _HARTREE
    species = own + molecules.take(np.flatnonzero(molecules.codes >= 0)).per_row()
    levels = [network.LEVELS.index("DFT" if one.method == DFT else "xTB") for one in calculations]
    joined = Examples(species, np.concatenate([own_records, records]), np.array(levels + [1] * len(records)))
    return joined.take(np.array([one.flat not in exclude for one in species]) & np.isfinite(joined.records["B"]))


def train(data: Examples, pool: Sequence[Species], steps: int, *, progress: bool = False) -> dict[str, Floats]:
    """Return trained weights. Held-out DFT rows scale the errors, and `pool` shows each formula's best isomer."""
    rng = np.random.default_rng(0)
    tested = {
        one for one, level in zip(data.species, data.levels, strict=True) if not level and rng.random() < _HELD_OUT
    }
    is_tested = np.array([one in tested for one in data.species])
    data, held_out = data.take(~is_tested), data.take(is_tested & (data.levels == 0))
    groups = batches(data.species, size=len(data.species))
    weights = _initial_weights(groups[0][1], rng)
    targets = _targets(data, groups, weights)
    chances = (_LEVEL_SHARES / np.bincount(data.levels))[data.levels]
    group_chances = np.array([chances[rows].sum() for rows, _ in groups])

    def loss() -> torch.Tensor:
        terms = []
        for group in rng.choice(len(groups), _SIZES_A_STEP, p=group_chances / group_chances.sum()):
            rows, graphs = groups[group]
            drawn = rng.choice(len(rows), _BATCH, p=chances[rows] / group_chances[group])
            batch = Graphs(*(torch.from_numpy(values[drawn]) for values in graphs))  # type: ignore[arg-type]
            terms.append(_loss(weights, batch, {name: values[rows[drawn]] for name, values in targets.items()}))
        return torch.stack(terms).mean()

    _minimise(loss, {name: value for name, value in weights.items() if not name.startswith("floor")}, steps, progress)
    _train_floor(weights, [*pool, *data.species], steps // 4, progress)
    trained = _plain(weights)
    return trained | {"error_scales": _error_scales(held_out, trained)}


def _initial_weights(graphs: Graphs, rng: np.random.Generator) -> dict[str, torch.Tensor]:
    weights: dict[str, np.ndarray] = {}
    for name, (inputs, outputs) in network.shapes(graphs.nodes.shape[2], graphs.formulae.shape[1]).items():
        scale = 0.1 if name.startswith("update") or name.endswith("_out") else 1
        weights[f"{name}.weight"] = rng.normal(0, scale / inputs**0.5, (inputs, outputs))
        weights[f"{name}.bias"] = np.zeros(outputs)
    return {name: torch.tensor(values, dtype=torch.float32, requires_grad=True) for name, values in weights.items()}


def _targets(data: Examples, groups: list[Any], weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Return what is to be learned, and start the energy of each element at its least-squares value."""
    records, energy = data.records, data.records["energy"] / network.ENERGY_UNIT
    formulae = np.vstack([graphs.formulae for _, graphs in groups])[
        np.argsort(np.concatenate([rows for rows, _ in groups]))
    ]
    start = np.linalg.lstsq(formulae[data.levels == 0], energy[data.levels == 0])[0]
    for level in (1, 2):
        # Other levels count from other zeros, and xTB overbinds; both are taken out as far as they are linear.
        rows = data.levels == level
        energy[rows] -= formulae[rows] @ (np.linalg.lstsq(formulae[rows].astype(float), energy[rows])[0] - start)
    weights["elements.weight"].data[:] = torch.tensor(start[:, None])
    b_over_a = (records["B"] / records["A"]).clip(1e-4, 0.98)
    dipole = total_dipole(records)
    targets = {
        "level": np.eye(len(network.LEVELS))[data.levels],
        "values": np.column_stack([energy, dipole, np.log(records["B"] + records["C"])]),
        # QM9 has only the dipole's size.
        "shares": np.column_stack([records[name] ** 2 for name in DIPOLES])
        / (dipole**2 + 0.1)[:, None]
        * (data.levels != 1)[:, None],
        "b_over_a": np.log(b_over_a / (1 - b_over_a)),
        "planarity": ((records["B"] / records["C"] - 1) / b_over_a).clip(0, 1),
        "is_linear": np.isinf(records["A"]),
        "is_triplet": records["multiplicity"] == 3,
    }
    return {name: torch.tensor(values, dtype=torch.float32) for name, values in targets.items()}


def _loss(weights: dict[str, torch.Tensor], graphs: Graphs, target: dict[str, torch.Tensor]) -> torch.Tensor:
    out = network.forward(weights, graphs, target["level"], torch)
    misses = (torch.stack([out.energy, out.dipole, out.log_b_plus_c], 1) - target["values"]).abs()
    cross_entropy, is_bent = functional.binary_cross_entropy_with_logits, 1 - target["is_linear"]
    terms = [
        (misses / _TYPICAL).sum(1),
        0.1 * (out.errors + misses.detach() / out.errors.exp()).sum(1),
        -(target["shares"] * out.shares.log_softmax(1)).sum(1),
        0.5 * is_bent * (out.b_over_a - target["b_over_a"]).abs(),
        0.5 * is_bent * cross_entropy(out.planarity, target["planarity"], reduction="none"),
        cross_entropy(out.is_linear, target["is_linear"], reduction="none"),
        (1 - target["level"][:, 2]) * cross_entropy(out.is_triplet, target["is_triplet"], reduction="none"),
    ]
    return torch.stack(terms).sum(0).mean()


def _train_floor(weights: dict[str, torch.Tensor], pool: list[Species], steps: int, progress: bool) -> None:
    """Fit a low quantile of each formula's least estimated energy, as the pool often lacks the best isomer."""
    plain, parts = _plain(weights), []
    for _, graphs in batches(pool):
        level = np.tile(np.eye(len(network.LEVELS), dtype=np.float32)[0], (len(graphs.masses), 1))
        parts.append(pd.DataFrame(graphs.formulae).assign(energy=network.forward(plain, graphs, level).energy))
    table = pd.concat(parts)
    lowest = table.groupby(list(table.columns[:-1]))["energy"].agg(["min", "count"])
    formulae = torch.tensor(lowest.index.to_frame().to_numpy(np.float32))
    energies, chances = torch.tensor(lowest["min"].to_numpy()), lowest["count"].clip(upper=10).to_numpy(float)
    rng = np.random.default_rng(0)
    drawn = iter(rng.choice(len(lowest), (steps, 256), p=chances / chances.sum()))

    def loss() -> torch.Tensor:
        rows = next(drawn).tolist()
        excess = energies[rows] - network.lowest_energy(weights, formulae[rows], torch)
        return torch.maximum(_FLOOR_QUANTILE * excess, (_FLOOR_QUANTILE - 1) * excess).mean()

    _minimise(loss, {name: value for name, value in weights.items() if name.startswith("floor")}, steps, progress)


def _minimise(loss: Any, parameters: dict[str, torch.Tensor], steps: int, progress: bool) -> None:
    # The elements' energies are large by nature, and must not decay.
    groups = [
        {"params": [value for name, value in parameters.items() if "elements" not in name], "weight_decay": 0.03},
        {"params": [value for name, value in parameters.items() if "elements" in name], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    for step in trange(steps, desc="Training", disable=not progress, mininterval=10):
        for group in optimizer.param_groups:
            group["lr"] = 2e-3 * min((step + 1) / (0.02 * steps + 1), 1 - step / steps)
        optimizer.zero_grad()
        loss().backward()
        torch.nn.utils.clip_grad_norm_(parameters.values(), 5.0)
        optimizer.step()


def _plain(weights: dict[str, torch.Tensor]) -> dict[str, Floats]:
    return {name: values.detach().numpy().copy() for name, values in weights.items()} | {
        "error_scales": np.ones(3, np.float32)
    }


def _error_scales(held_out: Examples, weights: dict[str, Floats]) -> Floats:
    """Return the factors by which the errors come to hold 68% of the held-out molecules."""
    found, true = estimate(held_out.species, weights), held_out.records
    misses = [
        (found["energy"] - true["energy"]) / found["energy_error"],
        (total_dipole(found) - total_dipole(true)) / np.maximum(found["dipole_error"], 1e-9),
        np.log((found["B"] + found["C"]) / (true["B"] + true["C"])) / found["constants_error"],
    ]
    return np.quantile(np.abs(misses), 0.68, axis=1).astype(np.float32)
