"""The result of explaining one molecule."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array
from sklearn_astrochem.catalogue.names import label_and_name
from sklearn_astrochem.explain.bridge import to_examples
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.molecules.descriptors import count_of
from sklearn_astrochem.molecules.formulae import element_counts
from sklearn_astrochem.properties.lookup import records_for
from sklearn_astrochem.rendering import render

# In kJ/mol above the most stable isomer. Most isomers known in space lie below this.
_HIGHEST_GAP = 90


@dataclass(repr=False, eq=False)
class Explanation:
    """A molecule's scored neighbours. They show the model's correlations, not causes.

    Attributes
    ----------
    smiles, formula : str
        The base molecule.
    prediction, std : float
        Its log10 column density, and the error bar if the model has one.
    conditions : dict
        What was held fixed for every candidate.
    imputed : list of str
        Which of those conditions were borrowed from similar detected molecules.
    threshold : float
        The change in dex that makes a candidate a counterfactual.
    candidates : DataFrame
        Most similar first: ``smiles``, ``label``, ``name``, ``formula``, the ``edit`` in words, its ``kind``,
        ``similarity``, ``prediction``, ``delta``, ``std`` if the model has it, ``in_inventory``, ``known_in_space``,
        and ``could_exist``, which holds if it is known in space or is near its most stable isomer.
    counterfactuals : DataFrame
        A varied few of those that pass the threshold, with their ``direction``, "up" or "down". If none passes,
        these are the largest changes that there are, and ``passes_threshold`` is false.
    n_skipped : int
        Candidates that could not be read or scored.
    truncated : bool
        Whether the search was cut short.
    contributions : Series or None
        The prediction split into what moved it, as by `ColumnDensityRegressor.contributions`; None for other models.

    Examples
    --------
    >>> from sklearn_astrochem import ExmolExplainer
    >>> from sklearn_astrochem.datasets import load_tmc1
    >>> explanation = ExmolExplainer(threshold=9).fit(*load_tmc1(return_X_y=True)).explain("CC#N")
    >>> explanation.notes
    ['No candidate differs by 9 dex or more, so these are the largest changes that there are.']
    """

    smiles: str
    formula: str
    prediction: float
    std: float
    conditions: dict[str, Any]
    imputed: list[str]
    threshold: float
    candidates: pd.DataFrame
    counterfactuals: pd.DataFrame
    n_skipped: int
    truncated: bool
    contributions: pd.Series | None
    vectors: Array = field(repr=False)

    @property
    def notes(self) -> list[str]:
        """Whatever a reader must know about this result, in words."""
        found = set(self.counterfactuals.query("passes_threshold")["direction"])
        instead = ", so these are the largest changes that there are" if len(self.counterfactuals) else ""
        missing = [word for direction, word in [("up", "higher"), ("down", "lower")] if direction not in found]
        notes = {
            f"No candidate differs by {self.threshold:g} dex or more{instead}.": not found,
            f"No candidate is {''.join(missing)} by {self.threshold:g} dex or more.": len(missing) == 1,
            "The search was cut short; raise max_candidates to see more.": self.truncated,
            f"Candidates that could not be read or scored: {self.n_skipped}.": self.n_skipped,
            f"Borrowed from similar detected molecules: {', '.join(self.imputed)}.": self.imputed,
        }
        return [note for note, applies in notes.items() if applies]

    @property
    def summary(self) -> pd.DataFrame:
        """The ``count`` and the ``mean``, ``min`` and ``max`` delta for each kind of edit and change in heavy atoms."""
        changes = self._element_changes().drop(columns="H", errors="ignore")
        words = [
            " ".join(f"{n:+d} {element}" for element, n in row.items() if n) or "none"
            for row in changes.to_dict("records")
        ]
        groups = self.candidates.assign(heavy_atoms=words).groupby(["kind", "heavy_atoms"])["delta"]
        return groups.agg(["count", "mean", "min", "max"]).sort_values("mean", ascending=False)

    @property
    def element_effects(self) -> pd.Series:
        """The dex gained for each added atom of an element, by least squares over the candidates."""
        changes = self._element_changes()
        changes = changes.loc[:, changes.any()]
        slopes = np.linalg.lstsq(changes.to_numpy(float), self.candidates["delta"].to_numpy(float), rcond=None)[0]
        return pd.Series(slopes, changes.columns, name="dex").sort_values(ascending=False)

    def to_exmol(self) -> list[Any]:
        """Return the base and the candidates as ``exmol.Example`` objects, for exmol's own tools."""
        base = pd.DataFrame({"smiles": [self.smiles], "similarity": 1.0, "prediction": self.prediction})
        return to_examples(pd.concat([base, self.candidates[base.columns]]), self.vectors)

    def headline(self) -> str:
        """Give the base molecule, its prediction and its conditions in one line."""
        error = f" ± {self.std:.2f}" if np.isfinite(self.std) else ""
        held = ", ".join(
            f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in self.conditions.items()
        )
        label, name = label_and_name(Species.from_smiles(self.smiles))
        return f"{label} ({', '.join(filter(None, [name, self.smiles]))}): log N = {self.prediction:.2f}{error}" + (
            f" at {held}" if held else ""
        )

    def split_in_words(self) -> str:
        """Give the contributions that matter in one line."""
        if self.contributions is None:
            return ""
        moves = self.contributions.drop("level")
        words = [f"{name} {dex:+.2f}" for name, dex in moves[moves.abs() >= 0.005].items()]
        return f"From the source's level of {self.contributions['level']:.2f}: {', '.join(words) or 'no change'}."

    def __repr__(self) -> str:
        shown = self.counterfactuals.drop(columns=["formula", "kind", "direction", "could_exist", "passes_threshold"])
        table = [shown.to_string(index=False, float_format="{:.2f}".format)] if len(shown) else []
        split = [self.split_in_words()] if self.contributions is not None else []
        return "\n".join([self.headline(), *split, f"{len(self.candidates)} candidates scored.", *table, *self.notes])

    def _repr_html_(self) -> str:
        return render("explanation.html", explanation=self)

    def _element_changes(self) -> pd.DataFrame:
        species: list[Species] = read_molecules([self.smiles, *self.candidates["smiles"]]).per_row()
        counts = pd.DataFrame([element_counts(one.atoms) for one in species]).fillna(0).astype(int).sort_index(axis=1)
        return counts.iloc[1:] - counts.iloc[0]


def choose_counterfactuals(candidates: pd.DataFrame, threshold: float, count: int) -> pd.DataFrame:
    """Choose up to `count` each way: the most similar that pass, known molecules first, in varied kinds of edit.

    If none passes either way, choose the largest changes.
    """
    chosen = []
    for direction, sign in [("up", 1), ("down", -1)]:
        passing = candidates[sign * candidates["delta"] >= threshold - 1e-9]
        is_new = ~passing["known_in_space"]
        repeats = passing.groupby([is_new, "kind"]).cumcount() + passing.groupby([is_new, "formula"]).cumcount()
        best = np.lexsort([repeats, is_new])[:count]
        chosen.append(passing.iloc[np.sort(best)].assign(direction=direction))
    if any(map(len, chosen)):
        return pd.concat(chosen).assign(passes_threshold=True)
    up, down = (
        candidates.query("delta > 0").nlargest(count, "delta"),
        candidates.query("delta < 0").nsmallest(count, "delta"),
    )
    return pd.concat([up.assign(direction="up"), down.assign(direction="down")]).assign(passes_threshold=False)


def could_exist(species: Sequence[Species]) -> NDArray[np.bool_]:
    """Say which are molecules, not atoms, and are surely near their most stable isomer without being carbenes."""
    is_molecule = np.array([one.atoms.total() > 1 and count_of(one, "unpaired") < 2 for one in species], bool)
    records = records_for(species)
    return is_molecule & (records["isomer_gap"] + 2 * records["energy_error"] <= _HIGHEST_GAP)
