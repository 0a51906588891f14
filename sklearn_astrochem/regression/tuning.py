"""The terms of a table's model, and their sizes: the atlas's, as far as the table does not show otherwise."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.assumptions import PRIOR_WEIGHT, SHARED_IN_TABLE, UNFITTED_SIZE
from sklearn_astrochem.atlas.kernel import Positions, Rows, Sizes
from sklearn_astrochem.atlas.likelihood import Evidence
from sklearn_astrochem.atlas.prior import DEPTHS
from sklearn_astrochem.atlas.process import Process
from sklearn_astrochem.regression.posterior import Posterior

# This many rows of one source are enough to fit the few dozen sizes. All rows then inform the predictions.
MAX_TUNING_ROWS = 1_000
_MOST_TUNING_SOURCES, _STEPS = 200, 9
_SHARED = (*DEPTHS, "table")
_CONDITIONS = [
    *kernel.terms(["level"], "conditions", "local conditions"),
    *kernel.terms(["level", "family"], "component"),
]
_EXCITATION = kernel.terms(["level", "family"], "excitation")
# These terms have no size of their own.
_EXACT = {"learned by atlas": 1.0, "level by uncertain kind": 1.0, "family by outlier": 1.0}


def table_process(rows: Rows, evidence: Evidence, is_sample: bool) -> Process:
    """Return the model of a table. A lone source takes all terms as its own, which is quicker."""
    rows, parents = rows[:], [()] * (rows.source.max() + 1)
    if is_sample:
        return Process(rows, evidence, [_SHARED], kernel.one_row_each(rows.chemistry), rows.molecule, parents)
    return Process(rows, evidence, [()], rows[:1], np.zeros(len(rows), np.intp), parents)


def tuned_sizes(rows: Rows, evidence: Evidence, fitted: Sizes, is_sample: bool) -> dict[str, float]:
    """Return the most probable sizes for a table, starting from those that were fitted to the atlas."""
    added = list(_EXCITATION)
    if rows.conditions.shape[1]:
        added += _CONDITIONS
    if rows.chemistry.embedding.shape[1]:
        added.append("embedding by source")
    start = dict(fitted) | _EXACT | dict.fromkeys(added, UNFITTED_SIZE)
    if is_sample:
        own = [name for name in start if kernel.scope_of(name) == "source"]
        start |= {f"{kernel.kernel_of(name)} by table": SHARED_IN_TABLE * start[name] for name in own}
    fixed = [name for name in start if name in _EXACT or kernel.scope_of(name) in DEPTHS]
    chosen = _tuning_rows(rows)
    return table_process(rows[chosen], evidence.take(chosen), is_sample).fit_sizes(
        start, PRIOR_WEIGHT, _STEPS, fixed=fixed
    )


def outlying_families(posterior: Posterior) -> list[tuple[int, float, float]]:
    """Return the source, the number and the further scatter of each exceptional family, as under Student's t.

    An exceptional or optically thick family then keeps its own value, and does not drag its neighbours along.
    """
    found = []
    for block, precision in zip(posterior.blocks, posterior.block_precisions(), strict=True):
        family, weights = block.rows.chemistry.family[block.rows.molecule], posterior.weights[block.positions]
        for (source, key), own in pd.Series(family).groupby([block.rows.source, family]).indices.items():
            variance = 1 / precision[own[:, None], own].sum()
            widening = (PRIOR_WEIGHT - 2 + variance * weights[own].sum() ** 2) / (PRIOR_WEIGHT + 1)
            if widening > 1:
                found.append((int(source), float(key), float(np.sqrt(variance * (widening - 1)))))
    return found


def with_outliers(rows: Rows, outliers: list[tuple[int, float, float]]) -> Rows:
    """Give the rows of those families their further scatter."""
    scatter = {(source, family): excess for source, family, excess in outliers}
    keys = zip(rows.source.tolist(), rows.chemistry.family[rows.molecule].tolist(), strict=True)
    return replace(rows, excess=np.array([scatter.get(key, 0.0) for key in keys])[:, None])


def _tuning_rows(rows: Rows) -> Positions:
    """Choose whole families of a bounded number of sources, so that their matrices together are of a bounded size."""
    count, family = min(int(rows.source.max()) + 1, _MOST_TUNING_SOURCES), rows.chemistry.family[rows.molecule]
    sources = np.linspace(0, rows.source.max(), count).round()
    # A family's number is a hash, so its last digits are as good as random.
    by_family = pd.Series(rows.source).iloc[np.argsort(family % 1_000_003, kind="stable")]
    chosen = by_family[by_family.isin(sources)].groupby(by_family).head(round(MAX_TUNING_ROWS / np.sqrt(count)))
    return np.sort(chosen.index.to_numpy())
