"""The estimator that explains another."""

from collections.abc import Mapping, Sequence
from copy import copy
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import RegressorMixin, TransformerMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import normalize
from sklearn.utils import check_scalar
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._tables import as_pandas, check_option, holds_text
from sklearn_astrochem.explain.candidates import Proposal, candidate_table, collect, edit_proposals, stoned_proposals
from sklearn_astrochem.explain.explanation import Explanation, choose_counterfactuals
from sklearn_astrochem.explain.scoring import Scorer
from sklearn_astrochem.features import ConditionImputer
from sklearn_astrochem.features.embedding import embed_rows, embedder_of, fitted_embedder
from sklearn_astrochem.forecasts.predicting import predict_with_std
from sklearn_astrochem.molecules import Molecules, Species, quiet_rdkit, read_molecules
from sklearn_astrochem.molecules.descriptors import fingerprints, tanimoto
from sklearn_astrochem.molecules.editing.alphabet import Alphabet
from sklearn_astrochem.molecules.editing.plausibility import is_plausible
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.table.base import all_or_nothing, draw_seed
from sklearn_astrochem.table.checked import read_table
from sklearn_astrochem.table.columns import COLUMNS, Role
from sklearn_astrochem.table.target import read_target
from sklearn_astrochem.table.wrapping import (
    TableWrapper,
    columns_of,
    inner_models,
    is_search,
    table_reader,
    wrapped_models,
)

_NEEDS_PIPELINE = (
    "This explainer was fitted on numbers, so it needs the steps that turn a molecule into them. "
    "Call model[-1].explain(molecule, pipeline=model), with the whole fitted Pipeline that ends in it."
)
_COMMON_ELEMENTS = ("C", "H", "N", "O", "S")
_NEAREST = ("smiles", "label", "edit", "similarity", "delta")


class ExmolExplainer(RegressorMixin, TransformerMixin, TableWrapper):
    """Explain a prediction by the most similar molecules predicted to be more or less abundant.

    These are the molecular counterfactuals of Wellawatte, Seshadri & White (2022), whose package is exmol.

    Parameters
    ----------
    estimator : regressor, optional
        Any model that takes the inventory table, by default ColumnDensityRegressor; or any regressor, if the explainer
        follows a transformer of molecules in a Pipeline. A clone is fitted, unless it is a FrozenEstimator.
    method : {"edits", "stoned"}, default="edits"
        Enumerate all small edits, or mutate SELFIES at random with STONED (Nigam et al. 2021), as the paper does.
    threshold : float, default=0.5
        The change in dex that makes a counterfactual.
    n_counterfactuals : int, default=3
        How many to choose in each direction.
    similarity : {"cosine", "tanimoto"}, default="cosine"
        The cosine of the embeddings, or the overlap of count fingerprints.
    embedder : transformer, optional
        Gives those embeddings. By default the model's own, or else VICGAETransformer.
    alphabet : list of str, optional
        The elements and isotopes that edits may bring in, such as ``["C", "Si", "D"]``. By
        default the elements of the inventory and of the base molecule.
    isotopes : bool, default=False
        Whether the default alphabet includes their rare isotopes.
    plausible_only : bool, default=True
        Whether to leave out absurd chains and cages, and to choose counterfactuals only among molecules that are
        known in space or are stable. The inventory's species always stay.
    max_candidates : int, default=2000
        Bounds the search, and is the number of STONED's draws.
    columns : dict, optional
        Your own names for columns. By default those that the model was given.
    notation : {"smiles", "selfies"}, optional
        Needed only for bare SELFIES, outside a column called ``selfies``.
    random_state : int or RandomState, optional
        Seeds STONED.

    Attributes
    ----------
    estimator_ : regressor
        The fitted model.
    imputer_ : ConditionImputer
        Fills the base molecule's unknown conditions.

    Examples
    --------
    >>> from sklearn_astrochem.datasets import load_tmc1
    >>> explainer = ExmolExplainer().fit(*load_tmc1(return_X_y=True))
    >>> candidates = explainer.explain("C#CC#N").candidates.set_index("smiles")
    >>> candidates.loc["C#CC#CC#N", "label"]
    'HC5N'

    As the last step of a Pipeline:

    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_astrochem import PhysicalFeatureUnion
    >>> model = make_pipeline(PhysicalFeatureUnion(), ExmolExplainer(Ridge())).fit(*load_tmc1(return_X_y=True))
    >>> model[-1].explain("C#CC#N", pipeline=model).formula
    'C3HN'
    """

    only_passes_on = True
    __metadata_request__predict: ClassVar = {"return_std": True}

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: str = "edits",
        threshold: float = 0.5,
        n_counterfactuals: int = 3,
        similarity: str = "cosine",
        embedder: Any = None,
        alphabet: Sequence[str] | None = None,
        isotopes: bool = False,
        plausible_only: bool = True,
        max_candidates: int = 2000,
        columns: Mapping[str, str] | None = None,
        notation: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.threshold = threshold
        self.n_counterfactuals = n_counterfactuals
        self.similarity = similarity
        self.embedder = embedder
        self.alphabet = alphabet
        self.isotopes = isotopes
        self.plausible_only = plausible_only
        self.max_candidates = max_candidates
        self.columns = columns
        self.notation = notation
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, **fit_params: Any) -> Self:
        """Fit the model, passing `fit_params` on, and learn the inventory. A frozen model needs no `y`."""
        check_option("method", self.method, ["edits", "stoned"])
        check_option("similarity", self.similarity, ["cosine", "tanimoto"])
        check_scalar(self.threshold, "threshold", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.n_counterfactuals, "n_counterfactuals", Integral, min_val=1)
        check_scalar(self.max_candidates, "max_candidates", Integral, min_val=1)
        if self.alphabet is not None:
            Alphabet.from_names(self.alphabet)
        self._seed = draw_seed(self.random_state) if self.method == "stoned" else 0
        # Behind a transformer in a Pipeline, the explainer is shown only numbers, and no molecules.
        self._has_table = holds_text(as_pandas(X)) or table_reader(self.estimator) is not None
        if self.estimator is None and not self._has_table:
            raise ValueError(
                "X holds numbers, and no molecules. Give the explainer a regressor for them, such as Ridge()."
            )
        table = self._training_table(X, y) if self._has_table else None
        model = (
            ColumnDensityRegressor(columns=self.columns, notation=self.notation)
            if self.estimator is None
            else clone(self.estimator)
        )
        if self.columns and table_reader(model) is not None and dict(self.columns) != columns_of(model):
            raise ValueError("The estimator reads the table itself, so give columns to it, and not to the explainer.")
        if not isinstance(model, FrozenEstimator):
            if table is not None:
                read_target(y, len(table))
            if get_config()["enable_metadata_routing"]:
                fit_params = process_routing(self, "fit", **fit_params).estimator.fit
            model.fit(X, y, **fit_params)
        self.estimator_ = model
        self.imputer_: Any = None if table is None else ConditionImputer().fit(table.physical_frame(), y)
        self.embedder_ = None if table is None else self._similarity_embedder()
        return self

    def _similarity_embedder(self) -> Any:
        own = embedder_of(self.estimator_) if self.embedder is None else None
        return (
            fitted_embedder("vicgae" if self.embedder is None else self.embedder, self.inventory_)
            if own is None
            else own
        )

    def _behind(self, pipeline: Any, molecule: Any, notation: str | None, conditions: dict[str, Any]) -> Self:
        """Return an explainer of the whole Pipeline in which this one was fitted."""
        *steps, last = _flattened(wrapped_models(pipeline)[0] if is_search(pipeline) else pipeline)
        if last is not self:
            raise ValueError(_NEEDS_PIPELINE)
        whole = copy(self)
        whole.estimator = whole.estimator_ = make_pipeline(*steps, self.estimator_)
        if (reader := table_reader(whole.estimator_)) is None:
            # Other transformers remember no table, so the molecule and its conditions have to stand for one.
            fitted = (part.notation_ for part in inner_models(whole.estimator_) if hasattr(part, "notation_"))
            notation = notation or self.notation or next(fitted, "smiles")
            reader = ConditionImputer().fit(pd.DataFrame([{notation: molecule, **conditions}]))
            whole.alphabet = self.alphabet or sorted({*_COMMON_ELEMENTS, *reader.inventory_.species[0].elements})
        whole.inventory_, whole.sites_, whole.notation_ = reader.inventory_, reader.sites_, reader.notation_
        whole.imputer_, whole.embedder_ = getattr(reader, "imputer_", None), whole._similarity_embedder()
        whole._has_table = True
        return whole

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the model's predictions; the standard deviation is NaN if it has none."""
        check_is_fitted(self)
        return predict_with_std(self.estimator_, X) if return_std else self.estimator_.predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the model's score."""
        check_is_fitted(self)
        return self.estimator_.score(X, y, **({} if sample_weight is None else {"sample_weight": sample_weight}))

    def transform(self, X: Any) -> pd.DataFrame:
        """Return each row's ``prediction`` and its nearest counterfactual up and down, or NaN if there is none."""
        check_is_fitted(self)
        if not self._has_table:
            raise ValueError(_NEEDS_PIPELINE)
        table, records = self._query_table(X), []
        self.sites_.locate(table.frame)
        known = [name for name in table.frame if self._is_held_fixed(name)]
        for smiles, row in zip(table.smiles(), table.frame.to_dict("records"), strict=True):
            explanation = self._explain(smiles, {name: row[name] for name in known if pd.notna(row[name])}, None)
            nearest = (
                explanation.counterfactuals.query("passes_threshold")
                .drop_duplicates("direction")
                .set_index("direction")
            )
            records.append(
                [explanation.prediction, *nearest.reindex(["up", "down"])[list(_NEAREST)].to_numpy().ravel()]
            )
        return pd.DataFrame(records, table.frame.index, self.get_feature_names_out())

    def wrapped_models(self) -> list[Any]:
        """Return the model, fitted if this is."""
        return [getattr(self, "estimator_", ColumnDensityRegressor() if self.estimator is None else self.estimator)]

    def get_metadata_routing(self) -> MetadataRouter:
        """Route the metadata of `fit` to the model."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(
            estimator=self.wrapped_models()[0], method_mapping=MethodMapping().add(caller="fit", callee="fit")
        )

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns that `transform` returns."""
        check_is_fitted(self)
        return np.array(["prediction", *(f"{way}_{name}" for way in ("up", "down") for name in _NEAREST)], dtype=object)

    def explain(
        self,
        molecule: Any,
        environment: str | None = None,
        *,
        candidates: Any = None,
        notation: str | None = None,
        pipeline: Any = None,
        **conditions: Any,
    ) -> Explanation:
        """Score the neighbours of one molecule, with its conditions held fixed.

        Parameters
        ----------
        molecule : str or RDKit molecule
            The base of the explanation.
        environment : str, optional
            Needed if the inventory has several.
        candidates : list, array, Series or DataFrame, optional
            Your own molecules to compare with, in place of a search. They are not filtered,
            but one that cannot be read is skipped and counted.
        notation : {"smiles", "selfies"}, optional
            That of `molecule` and `candidates`. By default that of the table that was fitted.
        pipeline : Pipeline, optional
            Needed if this explainer is a Pipeline's last step, and so was fitted on numbers: that Pipeline.
        **conditions
            Such as ``t_rot=100`` or ``source="TMC-1"``. If the model needs the others, they are imputed once.

        Returns
        -------
        Explanation
        """
        check_is_fitted(self)
        if np.ndim(molecule):
            raise ValueError(
                "Give one molecule, with its conditions as keywords: explain('CO', 'Hot Core', t_rot=100)."
            )
        if not self._has_table:
            whole = self._behind(pipeline, molecule, notation, {"environment": environment, **conditions})
            return whole.explain(molecule, environment, candidates=candidates, notation=notation, **conditions)
        standard = {label: name for name, label in self._columns().items()}
        given = {standard.get(name, name): value for name, value in {"environment": environment, **conditions}.items()}
        smiles = read_molecules(pd.Series([molecule], dtype=object), notation or self.notation_).row_smiles()[0]
        own = None if candidates is None else read_molecules(candidates, notation, errors="nan", default=self.notation_)
        return self._explain(smiles, {name: value for name, value in given.items() if pd.notna(value)}, own)

    def _explain(self, smiles: str, given: dict[str, Any], candidates: Molecules | None) -> Explanation:
        base = read_molecules([smiles]).species[0]
        conditions, imputed = self._fix_conditions(smiles, given)
        scorer = Scorer(self, conditions)
        # The base goes alone first, so that a fault in the conditions is not taken for a bad candidate.
        (prediction,), (std,) = scorer.predict([smiles], [base])
        if not np.isfinite(prediction):
            raise ValueError(f"The model gives no prediction for {smiles!r}, so there is nothing to explain.")
        found, truncated = self._search(base, candidates)
        means, stds = scorer.predict_each([str(proposal.smiles) for proposal in found.values()], list(found))
        scores = {"similarity": np.nan, "prediction": means, "delta": means - prediction}
        if np.isfinite(std):
            scores["std"] = stds
        table = candidate_table(found, scores, self.inventory_.detections())[np.isfinite(means)]
        molecules = read_molecules([smiles, *table["smiles"]])
        vectors = normalize(embed_rows(self.embedder_, molecules)[0])
        if self.similarity == "cosine":
            table["similarity"] = (vectors[1:] @ vectors[0]).round(4)
        else:
            table["similarity"] = tanimoto(fingerprints(molecules.species[1:]), fingerprints([base]))[:, 0]
        order = np.argsort(-table["similarity"].to_numpy(), kind="stable")
        table = table.iloc[order].reset_index(drop=True)
        eligible = table[table["could_exist"]] if self.plausible_only and candidates is None else table
        chosen = choose_counterfactuals(eligible, self.threshold, self.n_counterfactuals)
        skipped = len(found) - len(table) + (0 if candidates is None else len(candidates.problems))
        parts = scorer.contributions(smiles, base)
        return Explanation(
            smiles, base.formula, float(prediction), float(std), conditions, imputed, self.threshold,
            table, chosen, skipped, truncated, parts, vectors[[0, *(order + 1)]],
        )  # fmt: skip

    def _fix_conditions(self, smiles: str, given: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """Return all the conditions to hold, and the names of those that were imputed."""
        row = read_table(pd.DataFrame([{**given, "smiles": smiles}])).physical_frame()
        place = self.sites_.frame().iloc[self.sites_.locate(row)[0][0]].to_dict()
        # ColumnDensityRegressor averages over what is unknown, and does so alike for every molecule.
        needs_values = not isinstance(table_reader(self.estimator_), ColumnDensityRegressor)
        imputed = [name for name in getattr(self.imputer_, "conditions_", []) if name not in given and needs_values]
        filled = self.imputer_.transform(row) if imputed else row
        others = {name: value for name, value in given.items() if name not in ("source", "environment")}
        return {**place, **others, **{name: float(filled[name].iloc[0]) for name in imputed}}, imputed

    def _search(self, base: Species, candidates: Molecules | None) -> tuple[dict[Species, Proposal], bool]:
        with quiet_rdkit():
            if candidates is not None:
                return collect(map(Proposal, candidates.smiles()), base, lambda _: True, None)
            if self.alphabet is None:
                alphabet = Alphabet.from_species([*self.inventory_.species, base], isotopes=self.isotopes)
            else:
                alphabet = Alphabet.from_names(self.alphabet)
            if self.method == "stoned":
                proposals = stoned_proposals(base, alphabet, self.max_candidates, self._seed)
            else:
                proposals = edit_proposals(base, alphabet)
            known = set(self.inventory_.species)

            def keep(one: Species) -> bool:
                # A mutation can turn a SELFIES symbol that gave the size of a ring or branch into an atom of another
                # element.
                return alphabet.allows(one, base) and (not self.plausible_only or one in known or is_plausible(one))

            return collect(proposals, base, keep, self.max_candidates)

    def _is_held_fixed(self, name: str) -> bool:
        """Whether a column stays the same for every candidate, as all do but those of the molecule or measurement."""
        if name in COLUMNS:
            return COLUMNS[name].role not in (Role.MOLECULE, Role.MEASUREMENT)
        return name in getattr(self, "feature_names_in_", ())


def _flattened(model: Any) -> list[Any]:
    """Return the steps of a Pipeline, and of any Pipelines in it."""
    return (
        [step for part in wrapped_models(model) for step in _flattened(part)]
        if isinstance(model, Pipeline)
        else [model]
    )
