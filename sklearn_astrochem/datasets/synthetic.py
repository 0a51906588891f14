"""Made-up inventories with a known truth, for tests and benchmarks."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.isotopes import placements
from sklearn_astrochem.table.base import draw_seed
from sklearn_astrochem.table.columns import ERROR, TARGET
from sklearn_astrochem.table.dataset import as_dataset

MAX_FAMILIES = 20_000
_HEADS = ["C", "N", "O", "S", "N#C", "C#C", "O=C", "C=C", "Cl", "[CH2]"]
_LINKS = ["C", "C#C", "C=C", "C(=O)", "C(C)", "CO", "CN", "CS"]
_TAILS = ["", "C#N", "C=O", "C#C", "C", "C=S"]


def make_inventory(
    n_families: int = 100,
    *,
    n_environments: int = 1,
    n_sources: int = 1,
    source_correlation: float = 0.8,
    isotopologue_fraction: float = 0.0,
    limit_fraction: float = 0.0,
    noise: float | tuple[float, float] = 0.15,
    return_X_y: bool = False,
    random_state: Any = None,
) -> Any:
    """Generate a synthetic inventory. Its numbers describe no real cloud.

    Molecules are chains of building blocks. The truth is a fall with size, an effect for each
    block, and scatter between families and between environments. Every family has a row in
    every environment of every source.

    Parameters
    ----------
    n_families : int, default=100
        Distinct molecules, up to 20,000.
    n_environments, n_sources : int, default=1
        With several environments, rows also get conditions.
    source_correlation : float, default=0.8
        The correlation of the blocks' and families' effects between sources.
    isotopologue_fraction : float, default=0.0
        The share of families that also have a 13C isotopologue, 60 times rarer.
    limit_fraction : float, default=0.0
        About this share of each source's rows fall below their sensitivity, and become upper limits.
    noise : float or (float, float), default=0.15
        The measurement error in dex. A range gives each row its own, and a column that states it.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.
    random_state : int or RandomState, optional
        Seeds everything.

    Returns
    -------
    Bunch
        As for `load_tmc1`, and ``truth``: each row's value before noise and limits.

    Examples
    --------
    >>> make_inventory(20, n_sources=2, random_state=0).frame.shape
    (40, 4)
    """
    check_scalar(n_families, "n_families", Integral, min_val=1, max_val=MAX_FAMILIES)
    for name, count in [("n_environments", n_environments), ("n_sources", n_sources)]:
        check_scalar(count, name, Integral, min_val=1)
    shares = {
        "source_correlation": source_correlation,
        "isotopologue_fraction": isotopologue_fraction,
        "limit_fraction": limit_fraction,
    }
    for name, share in shares.items():
        check_scalar(share, name, Real, min_val=0, max_val=1)
    rng = np.random.default_rng(draw_seed(random_state))
    molecules, blocks = _molecules(n_families, isotopologue_fraction, rng)

    def chemistry() -> Array:
        return blocks @ rng.normal(0, 0.3, int(blocks.shape[1])) + rng.normal(0, 0.6, n_families)

    shared, family, parts = chemistry(), molecules.pop("family"), []
    for source in range(n_sources):
        own = np.sqrt(source_correlation) * shared + np.sqrt(1 - source_correlation) * chemistry() + rng.normal(0, 0.7)
        for environment in range(n_environments):
            part, local = molecules.copy(), own
            if n_sources > 1:
                part["source"] = f"Synthetic {source + 1}"
            if n_environments > 1:
                local = own + rng.normal(0, 0.5) + rng.normal(0, 0.25, n_families)
                part["environment"] = f"Region {environment + 1}"
                for name, typical in {"t_rot": 80, "v_lsr": 8, "line_width": 4}.items():
                    part[name] = (typical * rng.lognormal(0, 0.4) * rng.lognormal(0, 0.2, n_families))[family].round(1)
            parts.append(part.assign(truth=part["truth"] + local[family]))
    frame = pd.concat(parts, ignore_index=True)
    truth = frame.pop("truth")
    errors = rng.uniform(*noise, len(frame)) if isinstance(noise, tuple) else noise
    observed = truth + rng.normal(0, errors, len(frame))
    if isinstance(noise, tuple):
        frame[ERROR] = errors
    if limit_fraction:
        by_source = observed.groupby(np.arange(len(frame)) * n_sources // len(frame))
        sensitivity = by_source.transform("quantile", limit_fraction) + rng.normal(0, 0.15, len(frame))
        frame["limit"] = np.where(observed < sensitivity, "upper", "none")
        observed = np.maximum(observed, sensitivity)
    return as_dataset(
        frame.assign(**{TARGET: observed}), "A synthetic inventory, of no real cloud.", return_X_y, truth=truth
    )


def _molecules(count: int, isotopologues: float, rng: np.random.Generator) -> tuple[pd.DataFrame, Array]:
    """Return a row for each species, and each family's counts of building blocks."""
    rows, blocks, seen = [], list[Array](), set[Species]()
    while len(blocks) < count:
        head, tail = rng.integers(len(_HEADS)), rng.integers(len(_TAILS))
        links = rng.integers(len(_LINKS), size=rng.integers(0, 2 + int(np.log10(count))))
        rest = "".join(_LINKS[link] for link in links) + _TAILS[tail]
        species = Species.from_smiles(_HEADS[head] + "C" + rest)
        if species in seen:
            continue
        seen.add(species)
        typical = 16 - 1.3 * np.log(species.size)
        rows.append((species.formula, _HEADS[head] + "C" + rest, len(blocks), typical))
        if rng.random() < isotopologues:
            smiles = _HEADS[head] + ("[13CH2]" if rest else "[13CH3]") + rest
            rare = Species.from_smiles(smiles)
            rows.append((rare.formula, smiles, len(blocks), typical + np.log10(placements(rare) / 60)))
        counts = [np.eye(len(_HEADS))[head], np.bincount(links, minlength=len(_LINKS)), np.eye(len(_TAILS))[tail]]
        blocks.append(np.concatenate(counts))
    return pd.DataFrame(rows, columns=["species", "smiles", "family", "truth"]), np.array(blocks)
