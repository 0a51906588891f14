"""The chance that each of a table's sites is of each kind of source."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.assumptions import NEW_KIND, TEMPERATURE_SCATTER, typical
from sklearn_astrochem.atlas.chemistry import Chemistry
from sklearn_astrochem.atlas.kernel import Positions
from sklearn_astrochem.atlas.prior import DEPTHS, AtlasFit
from sklearn_astrochem.table.inventory import Inventory

# At most this many of a site's species are used to infer its kind.
_MOST_COMPARED = 100
_POOLING_ROUNDS = 20


def kind_chances(
    fit: AtlasFit, chemistry: Chemistry, inventory: Inventory, declared: NDArray[np.bool_]
) -> tuple[Array, bool]:
    """Return each site's chance of each kind, and whether the table is a sample of sources that are all of one kind.

    `declared` is true for each site and kind that are known to go together.
    """
    chances, shares, unknown = declared.astype(float), fit.prior.shares, np.flatnonzero(~declared.any(axis=1))
    if not len(unknown):
        return chances, False
    likelihood = _Likelihood(fit, chemistry, inventory)
    evidence = np.array([likelihood.of([site]) for site in unknown.tolist()])
    with np.errstate(divide="ignore"):
        # The sites of a table tend to be alike, so each one's prior counts the others' kinds as well as the atlas's.
        for _ in range(_POOLING_ROUNDS):
            pooled = np.log(shares + (chances.sum(axis=0) - chances[unknown]).clip(0))
            chances[unknown] += (softmax(pooled + evidence, axis=1) - chances[unknown]) / 2
        log_shares = np.log(shares)
    if len(inventory.sites.sources) > 1 and not declared.any():
        # Sources that depart from the atlas in the same way are of one kind, even if each alone suggests another.
        groups = pd.Series(unknown).groupby(chances.argmax(axis=1)).indices.values()
        together = log_shares + likelihood.of(unknown)
        if logsumexp(together) >= sum(logsumexp(log_shares + likelihood.of(group)) for group in groups):
            return np.tile(softmax(together), (len(chances), 1)), True
    return chances / chances.sum(axis=1, keepdims=True), False


class _Site(NamedTuple):
    """What one site's rows say about its kind's function at the species `at`, for each kind, in information form."""

    at: Positions
    precision: Array
    pulls: Array
    misfits: Array  # twice the negative log likelihood, if that function were just what the atlas expects


class _Likelihood:
    """Compares the columns, level and temperatures of sites with those of each kind of source."""

    def __init__(self, fit: AtlasFit, chemistry: Chemistry, inventory: Inventory) -> None:
        prior, self.sites, self.n_kinds = fit.prior, dict[int, _Site](), len(fit.prior.kinds)
        rows = pd.DataFrame({"site": inventory.site, "code": inventory.codes})[
            inventory.is_measured & np.isfinite(inventory.values)
        ]
        compared = rows.drop_duplicates().groupby("site").head(_MOST_COMPARED)
        if compared.empty:
            return
        used, compared["code"] = np.unique(compared["code"], return_inverse=True)
        chemistry = chemistry[used]
        links, species = prior.links(chemistry), kernel.one_row_each(chemistry)
        means = prior.means(chemistry, links) + chemistry.dilution[:, None]
        self.shared = kernel.within(prior.sizes, species) - links @ fit.reductions @ links.T
        sizes = {name: size for name, size in prior.constants.sizes.items() if kernel.scope_of(name) not in DEPTHS}
        own_covariance = kernel.within(sizes, species)
        for site, own in compared.groupby("site")["code"]:
            chosen, at = own.index.to_numpy(), own.to_numpy()
            precision = np.linalg.inv(own_covariance[np.ix_(at, at)] + np.diag(inventory.errors[chosen] ** 2))
            misses = inventory.values[chosen] - means[at].T
            pulls = misses @ precision
            misfits = (misses * pulls).sum(axis=1) + _temperature_misfits(inventory.t_rot[chosen], prior.kinds)
            self.sites[site] = _Site(at, precision, pulls, misfits)

    def of(self, sites: Sequence[int] | Positions) -> Array:
        """Return the log likelihood that some sites are all of each kind, less a constant for each site."""
        members = [self.sites[site] for site in sites if site in self.sites]
        if not members:
            return np.zeros(self.n_kinds)
        at = np.unique(np.concatenate([one.at for one in members]))
        precision, pulls = np.zeros((len(at), len(at))), np.zeros((self.n_kinds, len(at), 1))
        for one in members:
            own = np.searchsorted(at, one.at)
            precision[np.ix_(own, own)] += one.precision
            pulls[:, own, 0] += one.pulls
        shared = self.shared[:, at[:, None], at]
        widening = np.eye(len(at)) + precision @ shared
        explained = (shared @ pulls * np.linalg.solve(widening, pulls)).sum(axis=(1, 2))
        return -(sum(one.misfits for one in members) - explained + np.linalg.slogdet(widening)[1]) / 2


def _temperature_misfits(temperatures: Array, kinds: list[str]) -> Array:
    if not np.isfinite(temperatures).any():
        return np.zeros(len(kinds))
    usual = np.log10([typical(kind).t_ex for kind in kinds])
    scatter = np.where(np.array(kinds) == NEW_KIND, usual.std(), TEMPERATURE_SCATTER)
    return ((np.log10(np.nanmedian(temperatures)) - usual) / scatter) ** 2 + 2 * np.log(scatter)
