"""Build the query for some new molecules, for any model that takes an inventory table."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from sklearn_astrochem.molecules.spelling import to_selfies
from sklearn_astrochem.table.columns import COLUMNS
from sklearn_astrochem.table.wrapping import columns_of, inner_models, notation_of, table_reader


def query_table(model: Any, smiles: Sequence[str], values: Mapping[str, Any]) -> pd.DataFrame:
    """Return a table in the form that `model` was fitted on, from SMILES and columns under standard names."""
    names = columns_of(model)
    trained = next(
        (list(part.feature_names_in_) for part in inner_models(model) if hasattr(part, "feature_names_in_")), []
    )
    spelled = {str(label).strip().lower(): label for label in trained}
    names = {name: spelled[name] for name in COLUMNS if name in spelled} | names
    if unknown := [name for name in values if name not in COLUMNS and name not in trained]:
        raise ValueError(f"{unknown} are neither standard columns, such as 't_rot', nor columns of the inventory.")
    notation = notation_of(model) or ("selfies" if "selfies" in names and "smiles" not in names else "smiles")
    molecules = [to_selfies(text) for text in smiles] if notation == "selfies" else smiles
    query = pd.DataFrame({notation: pd.Series(molecules, dtype=object), **values}).rename(columns=names)
    if len(trained) == 1 and trained[0] not in query:
        query = query.rename(columns={notation: trained[0]})
    # A model of the user's own may want its columns in order, and no others. It will ask for any that it misses.
    return query.filter(trained) if trained and table_reader(model) is None else query
