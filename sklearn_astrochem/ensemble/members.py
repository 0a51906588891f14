"""One member of an ensemble: drawing its sample, and fitting it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.utils import check_array

from sklearn_astrochem._tables import Array, take_rows
from sklearn_astrochem.table.target import Target

Positions = NDArray[np.intp]


class Sample(NamedTuple):
    """One member's seed, how often it draws each row, and which rows of any weight it never sees."""

    seed: int
    counts: Positions
    out_of_bag: Positions


def draw_samples(
    n_members: int, size: float, weights: Array, groups: Positions, sites: Positions, rng: np.random.Generator
) -> list[Sample]:
    """Draw whole groups, to about `size` rows a member, in proportion to their mean weights. `sites` may be empty.

    The bootstrap is balanced: each group gets its exact share of all draws, and these are shuffled
    among the members (Davison, Hinkley & Schechtman 1986). That steadies a small ensemble's mean.
    """
    shares = np.bincount(groups, weights) / np.bincount(groups)
    # With very few samples, balancing would make each nearly a copy of the whole table. So at least 20 are drawn, and
    # the first are used.
    n_samples = max(n_members, 20)
    total = n_samples * max(1, round(size * len(shares) / len(groups)))
    order = rng.permutation(np.flatnonzero(shares))
    edges = np.cumsum(shares[order])
    pool = order[np.searchsorted(edges[:-1], (np.arange(total) + rng.random()) * edges[-1] / total)]
    counts = (
        np.bincount(drawn, minlength=len(shares)) for drawn in rng.permutation(pool).reshape(n_samples, -1)[:n_members]
    )
    return [_sample(drawn, weights, shares, groups, sites, rng) for drawn in counts]


def _sample(
    drawn: Positions,
    weights: Array,
    shares: NDArray[Any],
    groups: Positions,
    sites: Positions,
    rng: np.random.Generator,
) -> Sample:
    """Turn a member's count of each group into its count of each row."""
    if len(sites):
        # A member that missed an environment altogether could not predict for it.
        for site in np.setdiff1d(sites, sites[drawn[groups] > 0]):
            rows = np.flatnonzero((sites == site) & (weights > 0))
            drawn[groups[rng.choice(rows, min(1, len(rows)))]] = 1
    # Within a group, a row's weight decides how often it comes along.
    expected = drawn[groups] * np.divide(weights, shares[groups], out=np.zeros(len(groups)), where=weights > 0)
    counts = np.floor(expected + rng.random(len(groups))).astype(np.intp)
    return Sample(int(rng.integers(2**31 - 1)), counts, np.flatnonzero((drawn[groups] == 0) & (weights > 0)))


def first_twins(X: Any, y: Array) -> Positions:
    """Return the first row that equals each row, as far as plain numbers show it."""
    values = np.asarray(X)
    if values.dtype.kind != "f" or values.ndim != 2:
        return np.arange(len(y))
    _, first, twin = np.unique(np.column_stack([y, values]), axis=0, return_index=True, return_inverse=True)
    return first[twin]


def fit_member(
    base: Any, X: Any, target: Target, sample: Sample, twins: Positions, noise: float, *, check_parameters: bool
) -> tuple[Any, Array]:
    """Fit one member, and predict the rows that it never saw."""
    rng, y = np.random.default_rng(sample.seed), target.values
    member = clone(base)
    params = member.get_params()
    seeded = sorted(name for name in params if name.rpartition("__")[2] == "random_state")
    member.set_params(**{name: int(rng.integers(2**31 - 1)) for name in seeded})
    if _weights_equal_repeats(member) and not target.sides.any():
        counts = np.bincount(twins, sample.counts)
        rows = np.flatnonzero(counts)
        values, options = y[rows] + rng.normal(0, noise / np.sqrt(counts[rows])), {"sample_weight": counts[rows]}
    else:
        rows = np.repeat(np.arange(len(y)), sample.counts)
        values, options = y[rows] + rng.normal(0, noise, len(rows)), {}
    # Boosting checks the parameters of every tree, which one member may do for all.
    with config_context(skip_parameter_validation=None if check_parameters else True):
        member.fit(take_rows(X, rows), Target(values, target.sides[rows]).as_y(), **options)
    return member, member.predict(take_rows(X, sample.out_of_bag)) if len(sample.out_of_bag) else np.empty(0)


def _weights_equal_repeats(member: Any) -> bool:
    """Whether one weighted row, which is quicker, gives the model that its repeats would.

    Many learners count or resample rows, so only plain gradient boosting is trusted to.
    """
    plain = {
        "loss": "squared_error",
        "subsample": 1,
        "min_samples_split": 2,
        "min_samples_leaf": 1,
        "init": None,
        "n_iter_no_change": None,
    }
    return type(member) is GradientBoostingRegressor and all(getattr(member, name) == plain[name] for name in plain)


def check_weights(sample_weight: Any, n_rows: int) -> Array:
    """Return one valid weight for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"Expected one sample_weight for each of the {n_rows} rows, not shape {weights.shape}.")
    if (weights < 0).any() or not weights.any():
        raise ValueError("Sample weights must not be negative, and at least one weight must be non-zero.")
    return weights
