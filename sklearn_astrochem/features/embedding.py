"""Holding any molecule transformer inside our estimators."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.identity import rows_by_source
from sklearn_astrochem.features.atlas import atlas_features_in, atlas_sources_in, describe_table, record_hidden
from sklearn_astrochem.molecules import Molecules, Species
from sklearn_astrochem.molecules.spelling import to_smiles
from sklearn_astrochem.table.base import MoleculeEstimator
from sklearn_astrochem.table.inventory import Inventory
from sklearn_astrochem.table.wrapping import inner_models
from sklearn_astrochem.vicgae import VICGAETransformer


def fitted_embedder(embedder: Any, known: Inventory, y: Any = None) -> Any:
    """Fit a copy of an embedder to a table's SMILES; ``"vicgae"`` stands for VICGAETransformer()."""
    if isinstance(embedder, str) and embedder == "vicgae":
        embedder = VICGAETransformer()
    if not hasattr(embedder, "transform"):
        raise ValueError(f"embedder must be a transformer of molecules or 'vicgae', not {embedder!r}.")
    embedder = clone(embedder)
    if isinstance(embedder, MoleculeEstimator):
        embedder.set_params(notation=None)
    hidden = describe_table(embedder, known)
    embedder.fit(smiles_series(known.smiles), y)
    record_hidden(embedder, hidden)
    return embedder


def smiles_series(smiles: Any) -> pd.Series:
    """Return SMILES as embedders receive them: a Series whose labels are its positions."""
    return pd.Series(smiles, dtype=object, name="smiles")


def embed_rows(embedder: Any, molecules: Molecules) -> tuple[Array, NDArray[np.intp]]:
    """Embed each distinct molecule once; return the vectors and each row's position among them."""
    if isinstance(embedder, VICGAETransformer):
        return embedder.embed(molecules.species).astype(float), molecules.codes
    # Another embedder may depend on spelling, so each row gets the vector of its own.
    codes, smiles = pd.factorize(smiles_series(molecules.row_smiles()))
    return _transform(embedder, smiles), codes


def embed_table(
    embedder: Any, molecules: Molecules, new_sources: NDArray[np.object_]
) -> tuple[Array, NDArray[np.intp]]:
    """Do as `embed_rows`, but embed the rows of a new source without what the embedder's atlas has of that source."""
    vectors, codes = embed_rows(embedder, molecules)
    for source, rows in rows_by_source(new_sources, atlas_sources_in(embedder)).items():
        if source:
            record_hidden(blind := deepcopy(embedder), [source])
            own, own_codes = embed_rows(blind, molecules.take(rows))
            codes = codes.copy()
            vectors, codes[rows] = np.vstack([vectors, own]), len(vectors) + own_codes
    return vectors, codes


@dataclass(frozen=True)
class FamilyEmbedder:
    """A fitted transformer, asked about species."""

    transformer: Any

    def vectors(self, species: Sequence[Species]) -> Array:
        """Return the vector of each species' main isotopologue."""
        if isinstance(self.transformer, VICGAETransformer):
            return self.transformer.embed([one.family for one in species]).astype(float)
        return _transform(self.transformer, [to_smiles(one.family) for one in species])


def _transform(embedder: Any, smiles: Any) -> Array:
    vectors = embedder.transform(smiles_series(smiles))
    return np.asarray(vectors.toarray() if sparse.issparse(vectors) else vectors, dtype=float)


def embedder_of(model: Any) -> Any:
    """Return the fitted embedder inside `model`, or None. The cosine of AtlasFeatures says nothing of similarity."""
    found = (
        part if isinstance(part, VICGAETransformer) else getattr(part, "embedder_", None)
        for part in inner_models(model)
    )
    return next((embedder for embedder in found if embedder is not None and not atlas_features_in(embedder)), None)


def prior_of(model: Any) -> Any:
    """Return the atlas of any AtlasFeatures inside `model`, so that what that hides stays hidden, or else "atlas"."""
    return next((found.prior for part in inner_models(model) for found in atlas_features_in(part)), "atlas")
