"""A table of sources by molecules, and what can be read from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem.catalogue.comparing import describe, either_way
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.samples.status import MEASURED, PREDICTED, SIDE_OF_STATUS, STATUS_OF_SIDE
from sklearn_astrochem.samples.typical import typical_value
from sklearn_astrochem.table.inventory import Inventory

_USUAL_REFERENCE = "CH3OH"


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """What `fill_gaps` returns. Columns are log10 N in cm^-2, and errors and ratios are in dex.

    Attributes
    ----------
    cells : DataFrame
        A row for each ``place`` and molecule, with its ``label`` and ``smiles``. The ``status`` is "measured",
        "upper limit", "lower limit" or "predicted". The ``value`` and its 1σ ``error`` are as measured, and otherwise
        the model's, which honour any ``limit``. A measurement or limit also has the value that all other rows make
        ``expected``, its distance ``z`` from that in σ, and whether it ``stands_out`` at a false discovery rate of 5%.
    places : DataFrame
        For each place: its ``level`` above the sample's median, and the ``level_limit`` that bounds this if it has
        only upper limits; ``n_measured`` and ``n_limits``; its cells' ``rms_z``, and whether that ``stands_out``.
    atlas_cells : DataFrame
        The cells of any atlas sources, each with its ``reference``. They count towards no statistic.
    notes : list of str
        What a reader of the table has to know.
    values, errors, limits, status : DataFrame
        Those columns of `cells` and `atlas_cells`, with a row for each place and a column for each molecule.

    Examples
    --------
    >>> from sklearn_astrochem import fill_gaps
    >>> X = pd.DataFrame({"source": list("AABB"), "smiles": ["CO", "CC#N"] * 2})
    >>> sample = fill_gaps(ColumnDensityRegressor().fit(X, [17.0, 15.0, 16.0, 13.5]))
    >>> sample.ratios("methanol")[["place", "label", "status", "value"]]
      place  label    status  value
    0     A  CH3CN  measured   -2.0
    1     B  CH3CN  measured   -2.5
    """

    cells: pd.DataFrame
    places: pd.DataFrame
    atlas_cells: pd.DataFrame
    notes: list[str]
    model: ColumnDensityRegressor

    @property
    def values(self) -> pd.DataFrame:  # noqa: D102
        return self._table("value")

    @property
    def errors(self) -> pd.DataFrame:  # noqa: D102
        return self._table("error")

    @property
    def limits(self) -> pd.DataFrame:  # noqa: D102
        return self._table("limit")

    @property
    def status(self) -> pd.DataFrame:  # noqa: D102
        return self._table("status")

    def ratios(self, reference: str | None = None) -> pd.DataFrame:
        """Return log10 of each molecule's ratio to a reference in each place, atlas sources last.

        Parameters
        ----------
        reference : str, optional
            The label, name or SMILES of one of the columns: ``CO`` is carbon monoxide.
            By default methanol, or else the first column.

        Returns
        -------
        DataFrame
            As `cells`, with the label of the reference in ``ratio_to`` and whether the place ``is_atlas``. A ratio is
            measured if both columns are, a limit if their limits bound it, and otherwise predicted.
        """
        label = self.label_of(reference)
        own = _divided(self.cells, label)
        # Two predictions share the error of their source's level, which cancels.
        has_reference = own["place"].isin(self.cells.query("label == @label and status == @MEASURED")["place"])
        is_open = ~has_reference & (self.cells["status"][self.cells["label"] != label] != MEASURED).to_numpy()
        if is_open.any():
            query = own[is_open].filter(["smiles", "source", "environment"])
            smiles = self.cells["smiles"][self.cells["label"] == label].iloc[0]
            own.loc[is_open, "error"] = self.model.predict_ratio(query, query.assign(smiles=smiles))[1]
        parts = [own.assign(is_atlas=False)]
        if len(self.atlas_cells):
            published = _divided(self.atlas_cells, label)
            parts.append(published[published["status"] != PREDICTED].assign(is_atlas=True))
        return pd.concat(parts, ignore_index=True).assign(ratio_to=label)

    def typical_ratios(self, reference: str | None = None) -> pd.DataFrame:
        """Return each molecule's median log10 ratio to a reference, from the measured ratios and the limits alone.

        Returns
        -------
        DataFrame
            The ``median``, its 1σ ``error`` and the ``scatter`` from place to place, as fitted with a censored normal
            distribution; and ``n_measured`` and ``n_limits``. With fewer than three measured ratios it is the plain
            median, and its ``status`` says if that is a limit.
        """
        ratios = _divided(self.cells, self.label_of(reference))
        typical = {}
        for label, own in ratios.groupby("label", sort=False):
            known = own[own["status"] != PREDICTED]
            sides = known["status"].map(SIDE_OF_STATUS).to_numpy(int)
            typical[label] = typical_value(known["limit"].fillna(known["value"]).to_numpy(float), sides)
        return pd.DataFrame(typical.values(), pd.Index(typical, name="label"))

    def only(self, labels: Sequence[str]) -> Sample:
        """Return the sample with only some of its columns, named as for `ratios`."""
        labels = list(map(self.label_of, labels))
        own, published = (one[one["label"].isin(labels)] for one in (self.cells, self.atlas_cells))
        return replace(self, cells=own.reset_index(drop=True), atlas_cells=published)

    def label_of(self, reference: str | None) -> str:
        """Return the heading of the column with some label, name or SMILES, or of the default reference."""
        columns = self.cells.drop_duplicates("label")
        labels = columns["label"].tolist()
        if reference is None:
            return _USUAL_REFERENCE if _USUAL_REFERENCE in labels else labels[0]
        if reference in labels:
            return reference
        smiles, species = smiles_of(reference), read_molecules(columns["smiles"]).per_row()
        if smiles and Species.from_smiles(smiles) in species:
            return labels[species.index(Species.from_smiles(smiles))]
        meaning = f", {describe(smiles, Catalogue.of())}," if smiles else ""
        raise ValueError(f"{reference!r}{meaning} is not among the sample's molecules, {labels}.")

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in self.cells["status"].value_counts().items())
        return f"<Sample of {len(self.places)} places and {self.cells['label'].nunique()} molecules: {counts}>"

    def _table(self, column: str) -> pd.DataFrame:
        cells = pd.concat([self.cells, self.atlas_cells]) if len(self.atlas_cells) else self.cells
        table = cells.pivot(index="place", columns="label", values=column)
        return table.loc[cells["place"].unique(), cells["label"].unique()]


def smiles_of(reference: str) -> str | None:
    """Read a label, a name or else SMILES. Return None if it is none of these."""
    ((as_smiles, as_label),) = either_way([reference], Catalogue.of())
    return as_label if isinstance(as_label, str) else as_smiles


def with_reference(molecules: Sequence[Any], reference: str | None, known: Inventory) -> list[Any]:
    """Add to some SMILES that of the reference for their ratios, if the table has that molecule."""
    smiles = reference and smiles_of(reference)
    return [*molecules, smiles] if smiles and Species.from_smiles(smiles) in known.species else list(molecules)


def _divided(cells: pd.DataFrame, label: str) -> pd.DataFrame:
    """Divide the other molecules by one, taking the errors of the two as independent."""
    above = cells[cells["label"] != label].reset_index(drop=True)
    below = cells[cells["label"] == label].set_index("place").loc[above["place"]].reset_index(drop=True)
    # A prediction has no side, and two limits on the same side say nothing about their ratio.
    top, bottom = (one["status"].map(SIDE_OF_STATUS).astype(float) for one in (above, below))
    side = np.sign(top - bottom).where(top * bottom <= 0)
    bound = above["limit"].fillna(above["value"]) - below["limit"].fillna(below["value"])
    # Beside a prediction's error, that of a measurement is small, and so need not be known.
    errors = pd.concat([above["error"], below["error"]], axis=1)
    errors = errors.where(side == 0, errors.fillna(0), axis=0)
    return above.filter(["place", "label", "smiles", "source", "environment"]).assign(
        status=side.map(STATUS_OF_SIDE).fillna(PREDICTED),
        value=above["value"] - below["value"],
        error=np.sqrt((errors**2).sum(axis=1, skipna=False)),
        limit=bound.where(side.abs() == 1),
    )
