"""The atlas as templates: each source's inventory, completed from its own rows, its kind's and everyone's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.special import softmax

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.chemistry import SLOPE_ERRORS, SLOPES, Chemistry
from sklearn_astrochem.atlas.dilution import Dilution
from sklearn_astrochem.atlas.likelihood import Evidence, gaussian_stand_ins, whiten
from sklearn_astrochem.atlas.store import Atlas, Record
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.molecules.descriptors import tanimoto
from sklearn_astrochem.table.limits import DETECTION, limit_sides

COMPOSITION_LENGTH = 1.2
NO_TEMPLATE = "none of these"
# Kinds of source that share their chemistry.
POOLED_KINDS = {"hot corino": "hot core"}


class _Sizes(NamedTuple):
    """The scatter that each way of being alike brings, in dex."""

    trends: float
    composition: float
    fingerprint: float
    family: float


# What all sources share, what those of one kind share, and what is a source's own.
_EVERYWHERE, _KIND, _OWN = _Sizes(0.8, 0.3, 0.3, 0.35), _Sizes(0.7, 0.3, 0.3, 0.35), _Sizes(0.35, 0.15, 0.15, 0.25)
_LEVEL, _NOISE = 3.0, 0.2
# How much of an atlas source's own chemistry a look-alike is expected to share.
_LIKENESS = 0.5
# Rows do not miss a template independently, so their evidence for it is counted at this rate.
_TEMPERING = 0.7
_NO_TEMPLATE_CHANCE = 0.05


def _similarities(first: Chemistry, second: Chemistry, same: Array) -> list[Array]:
    """Return the kernels of _Sizes."""
    return [
        (first.trends * SLOPE_ERRORS**2) @ second.trends.T,
        np.exp(cdist(first.composition, second.composition, "sqeuclidean") / (-2 * COMPOSITION_LENGTH**2)),
        tanimoto(first.fingerprint, second.fingerprint),
        same,
    ]


def key_of(species: Species) -> str:
    """Name a species in a way that every format can store."""
    return f"{species.skeleton} {species.charge}"


@dataclass(frozen=True, eq=False)
class Templates:
    """The atlas's fit. Arrays have a last axis for each source, and then one for NO_TEMPLATE.

    `coefficients` turn each similarity to the atlas's families into a template's value, and `coverage`
    says how well a template knows each of those families, from 0 to 1.
    """

    sources: list[str]
    kinds: list[str]
    families: list[str]
    chemistry: Chemistry
    coefficients: Array
    coverage: Array

    def evaluate(self, families: Sequence[Species], chemistry: Chemistry) -> tuple[Array, Array]:
        """Return what each template adds to the plain trends for each family, and how well it knows that family."""
        position = {key: at for at, key in enumerate(self.families)}
        known = np.array([position.get(key_of(one.flat), -1) for one in families])
        same = known[:, None] == np.arange(len(self.families))
        if not self.families:
            return np.zeros((len(families), 1)), np.zeros((len(families), 1))
        similarities = _similarities(chemistry, self.chemistry, same)
        values = sum(similarity @ part for similarity, part in zip(similarities, self.coefficients, strict=True))
        return np.asarray(values), self.coverage[known] * (known >= 0)[:, None]

    def resemblance(self, families: Sequence[Species], chemistry: Chemistry, values: Array, noise: Array) -> Array:
        """Return the chance of each template, given some families' column densities and their variances."""
        kinds = pd.Series(self.kinds).replace(POOLED_KINDS)
        chances = np.append(
            (1 - _NO_TEMPLATE_CHANCE) / kinds.nunique() / kinds.map(kinds.value_counts()) if len(kinds) else [],
            _NO_TEMPLATE_CHANCE,
        )
        added, coverage = self.evaluate(families, chemistry)
        similarities = _similarities(chemistry, chemistry, np.eye(len(families)))
        own = _LEVEL**2 + sum(2 * size**2 * matrix for size, matrix in zip(_OWN, similarities, strict=True))
        unknown = _EVERYWHERE.family**2 + _KIND.family**2
        logs = []
        for template, covered in zip(added.T, coverage.T, strict=True):
            misses = values - chemistry.trends @ SLOPES - template
            factor = cho_factor(own + np.diag(noise + _NOISE**2 + unknown * (1 - covered)), check_finite=False)
            misses -= misses.sum() / max(1, len(misses))
            logs.append(
                -misses @ cho_solve(factor, misses, check_finite=False) / 2 - np.log(factor[0].diagonal()).sum()
            )
        return softmax(np.log(chances) + _TEMPERING * np.array(logs))


@lru_cache(maxsize=8)
def record_of(atlas: Atlas) -> Record:
    """Index an atlas's detections, once a process."""
    return Record(atlas)


@lru_cache(maxsize=8)
def fit_templates(atlas: Atlas, left_out: frozenset[str]) -> Templates:
    """Fit one Gaussian process to all of an atlas's sources but some. A rare isotopologue stands for its parent."""
    frame = atlas.frame
    frame = frame[~frame["source"].isin(left_out)]
    molecules = read_molecules(frame["smiles"])
    dilution, codes = Dilution.of(molecules.species, {}), molecules.codes
    family, families = pd.factorize(pd.Series([one.flat for one in molecules.per_row()], dtype=object))
    chemistry = Chemistry.of(list(families), record_of(atlas))
    source, sources = pd.factorize(frame["source"])
    kinds = frame.groupby(source)["kind"].first()
    names = list(sources), kinds.tolist(), [key_of(one) for one in families]
    if frame.empty:
        return Templates(*names, chemistry, np.zeros((4, 0, 1)), np.zeros((0, 1)))
    kind, site = (
        pd.factorize(kinds.replace(POOLED_KINDS))[0],
        frame.groupby(["source", "environment"]).ngroup().to_numpy(),
    )

    sides = limit_sides(frame["limit"])
    excess = frame["log_column_density"].to_numpy() - dilution.dex[codes] - (chemistry.trends @ SLOPES)[family]
    levels = pd.Series(excess).groupby(site).transform("mean").to_numpy()
    variances = frame["log_column_density_error"].to_numpy() ** 2 + dilution.variances()[codes]

    # Each similarity's covariance between two sources.
    same_kind, same_source = kind[:, None] == kind, np.eye(len(sources))
    shared = [everywhere**2 + size**2 * same_kind for everywhere, size in zip(_EVERYWHERE, _KIND, strict=True)]
    similarities = _similarities(chemistry, chemistry, np.eye(len(families)))
    matrix = _LEVEL**2 * (site[:, None] == site) + _NOISE**2 * np.eye(len(frame))
    for between, own, similarity in zip(shared, _OWN, similarities, strict=True):
        matrix += (between + own**2 * same_source)[np.ix_(source, source)] * similarity[np.ix_(family, family)]
    values, noise = gaussian_stand_ins(matrix, Evidence(excess - levels, variances, sides))
    whitener = whiten(matrix, noise)
    weights = np.zeros((len(families), len(sources)))
    np.add.at(weights, (family, source), whitener.T @ (whitener @ values))

    coefficients = [
        weights @ (between + _LIKENESS * own**2 * same_source) for between, own in zip(shared, _OWN, strict=True)
    ]
    is_measured = np.zeros_like(weights, bool)
    is_measured[family[sides == DETECTION], source[sides == DETECTION]] = True
    # A measurement in the same kind of source says most, and one anywhere a little.
    coverage = np.maximum(0.85 * (is_measured @ same_kind), 0.3 * is_measured.any(axis=1, keepdims=True))
    no_template = [(0, 0), (0, 1)]
    return Templates(*names, chemistry, np.pad(coefficients, [(0, 0), *no_template]), np.pad(coverage, no_template))
