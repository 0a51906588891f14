"""What other sources hold, as features for any regressor."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._tables import Array, check_option
from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.assumptions import NEW_KIND
from sklearn_astrochem.atlas.chemistry import Chemistry
from sklearn_astrochem.atlas.dilution import check_isotope_ratios
from sklearn_astrochem.atlas.identity import rows_by_source, source_named
from sklearn_astrochem.atlas.placement import Placement
from sklearn_astrochem.atlas.prior import fit_atlas
from sklearn_astrochem.atlas.store import as_atlas, record_of
from sklearn_astrochem.molecules import Molecules
from sklearn_astrochem.table.base import TableEstimator, all_or_nothing
from sklearn_astrochem.table.inventory import Inventory

_BATCH = 5_000
_LEVELS = kernel.terms(["level"], "source", "environment")


class AtlasFeatures(TransformerMixin, TableEstimator):
    """Turn molecules into the log10 column densities that the atlas of published sources expects of them.

    The columns are ``atlas_expected``, for a source like the training table's; its standard deviation ``atlas_std``;
    the ``isotopic_dilution`` in dex, which all expectations include; and the expectation for each kind of source,
    such as ``atlas_hot_core``. They are the posterior of the atlas's Gaussian processes (Rasmussen & Williams 2006).

    An atlas source is hidden if the training table's ``source`` column names it, also when this is inside the embedder
    of a PhysicalFeatureUnion, or if `y` repeats its figures. A row that names another is transformed without that
    one. To hide one yourself, pass ``prior=load_atlas(exclude=[...])``.

    Parameters
    ----------
    prior : Atlas or "atlas", default="atlas"
        What other sources hold, as from `load_atlas`.
    kind : str, optional
        The kind of your source, such as "hot core". By default that in the table's ``kind`` column, or else inferred.
    isotope_ratios : dict, optional
        Ratios of main to rare isotope that you know for the source, such as ``{"13C": 45}``.
    errors : {"raise", "nan"}, default="raise"
        Whether bad molecules raise one error that names them, or give rows of NaN.
    columns : dict, optional
        Your own names for columns, such as ``{"smiles": "structure"}``.
    notation : {"smiles", "selfies"}, optional
        Needed only for bare SELFIES, outside a column called ``selfies``.

    Attributes
    ----------
    left_out_ : list of str
        The atlas sources that were hidden because the table names or repeats them.
    kind_chances_ : dict
        The weight of each kind of source in ``atlas_expected``: as declared, as `y` suggests,
        or without either as common as it is in the atlas.

    Examples
    --------
    >>> table = AtlasFeatures().set_output(transform="pandas").fit_transform(["CO", "[13CH3]O", "C#CC#CC#N"])
    >>> table["isotopic_dilution"].round(1).tolist()
    [0.0, -1.8, 0.0]
    >>> bool(table["atlas_hot_core"][0] > table["atlas_hot_core"][2] + 2)
    True
    """

    def __init__(
        self,
        prior: Any = "atlas",
        *,
        kind: str | None = None,
        isotope_ratios: Mapping[str, float] | None = None,
        errors: str = "raise",
        columns: Mapping[str, str] | None = None,
        notation: str | None = None,
    ) -> None:
        self.prior = prior
        self.kind = kind
        self.isotope_ratios = isotope_ratios
        self.errors = errors
        self.columns = columns
        self.notation = notation

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find which atlas sources to hide, and what kind of source the table is."""
        check_option("errors", self.errors, ["raise", "nan"])
        self._training_table(X, y, errors=self.errors)
        self._prior, self._isotope_ratios = self.prior, check_isotope_ratios(self.isotope_ratios)
        known = replace(self.inventory_, kinds=[self.kind] * len(self.sites_.pairs)) if self.kind else self.inventory_
        placement = Placement.fit(self.prior, known, self._isotope_ratios)
        chances = placement.chances[self.inventory_.site].mean(axis=0)
        self.left_out_, self.kind_chances_ = (
            placement.left_out,
            dict(zip(placement.kinds, chances.tolist(), strict=True)),
        )
        return self

    def transform(self, X: Any) -> Array:
        """Return a row of features for each row of `X`. Only its molecule counts, and any source that it names."""
        table, good = self._query_table(X, errors=self.errors).readable()
        features = np.full((len(good), len(self.get_feature_names_out())), np.nan)
        by_source = rows_by_source(self.sites_.new_sources(table.frame), as_atlas(self._prior).sources)
        for source, rows in by_source.items():
            features[np.flatnonzero(good)[rows]] = self._features(table.molecules.take(rows), [*self.left_out_, source])
        return features

    def _features(self, molecules: Molecules, hidden: list[str]) -> Array:
        atlas = as_atlas(self._prior)
        fit, chances = fit_atlas(atlas.without_rows(hidden)), np.array(list(self.kind_chances_.values()))
        prior, learned = fit.prior, fit.learned(chances)
        features = np.empty((len(molecules.species), len(self.get_feature_names_out())))
        for batch in gen_batches(len(features), _BATCH):
            chemistry = Chemistry.of(
                molecules.species[batch], record_of(atlas), prior.constants.centres, self._isotope_ratios
            )
            links = prior.links(chemistry)
            by_kind = prior.means(chemistry, links) + chemistry.dilution[:, None]
            # A source's overall level is the same for all its molecules, so its variance is left out.
            sizes = {name: size for name, size in prior.constants.sizes.items() if name not in _LEVELS}
            variance = kernel.variances(sizes, kernel.one_row_each(chemistry)) - (links @ learned * links).sum(axis=1)
            is_usual = np.array(prior.kinds) != NEW_KIND
            features[batch] = np.column_stack(
                [by_kind @ chances, np.sqrt(variance), chemistry.dilution, by_kind[:, is_usual]]
            )
        # The last digits depend on the batch, which would be enough for a tree to split elsewhere.
        return molecules.spread(features.round(6))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the features."""
        check_is_fitted(self)
        kinds = [
            "_".join(["atlas", *kind.lower().replace("-", " ").split()])
            for kind in self.kind_chances_
            if kind != NEW_KIND
        ]
        return np.array(["atlas_expected", "atlas_std", "isotopic_dilution", *kinds], dtype=object)


def atlas_features_in(model: Any) -> list[AtlasFeatures]:
    """Return every AtlasFeatures that a model is, or has among its parameters at any depth."""
    parts = [model, *model.get_params().values()] if hasattr(model, "get_params") else []
    return [part for part in parts if isinstance(part, AtlasFeatures)]


def atlas_sources_in(embedder: Any) -> list[str]:
    """Return the sources of the atlases that an embedder uses."""
    return [source for part in atlas_features_in(embedder) for source in as_atlas(part.prior).sources]


def record_hidden(embedder: Any, sources: Iterable[str]) -> None:
    """Add some atlas sources to those that the AtlasFeatures in a fitted embedder leave out."""
    for part in atlas_features_in(embedder):
        if hasattr(part, "left_out_"):
            part.left_out_ = list(dict.fromkeys([*sources, *part.left_out_]))


def describe_table(embedder: Any, known: Inventory) -> list[str]:
    """Tell the AtlasFeatures in an unfitted embedder, which will be shown only SMILES, a table's sources and kind.

    Return the atlas sources that this hides.
    """
    sources = atlas_sources_in(embedder)
    hidden = [source for name in known.sites.sources if (source := source_named(name, sources))]
    for part in atlas_features_in(embedder):
        atlas = as_atlas(part.prior)
        if hidden:
            part.set_params(prior=atlas.without_rows(hidden))
        kinds = {
            *known.kinds,
            *(row.kind for row in atlas.measurements if row.source in hidden and not any(known.kinds)),
        }
        if part.kind is None and len(kinds := kinds - {""}) == 1:
            part.set_params(kind=kinds.pop())
    return hidden
