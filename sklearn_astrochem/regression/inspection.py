"""A fitted model's parts, as tables for people to read."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.chemistry import isotope_matrix
from sklearn_astrochem.atlas.dilution import isotope_prior
from sklearn_astrochem.atlas.kernel import Rows
from sklearn_astrochem.atlas.prior import DEPTHS
from sklearn_astrochem.molecules.isotopes import rare_isotopes
from sklearn_astrochem.regression.inputs import InputEncoder, Inputs
from sklearn_astrochem.regression.posterior import Posterior
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.table.inventory import Inventory

PARTS = ["level", "atlas", "trends", "neighbours", "isotopes", "conditions"]
_PART_OF_KERNEL = {
    "level": "level",
    **dict.fromkeys(["trends", "history", "composition"], "trends"),
    **dict.fromkeys(["variant", "isotope ratios", "deuteration", "a family's deuteration"], "isotopes"),
}
_PART_OF_SCOPE = {
    **dict.fromkeys([*DEPTHS, "uncertain kind"], "atlas"),
    **dict.fromkeys(["conditions", "local conditions", "component", "excitation"], "conditions"),
}


def part_of(term: str) -> str:
    """Name the part of a prediction that a term counts towards."""
    return _PART_OF_SCOPE.get(kernel.scope_of(term)) or _PART_OF_KERNEL.get(kernel.kernel_of(term), "neighbours")


def parts_of(posterior: Posterior, inputs: Inputs, centre: float) -> pd.DataFrame:
    """Split the Gaussian's mean. The atlas's part is measured from `centre`, what it expects of a typical row."""
    parts = posterior.term_means(inputs.rows).T.groupby(part_of).sum().T.reindex(columns=PARTS, fill_value=0.0)
    parts["level"] += centre
    parts["atlas"] += inputs.atlas_mean - centre
    parts["isotopes"] += inputs.dilution
    return parts


def kinds(survey: Survey) -> pd.DataFrame:
    """Return what each site was taken for."""
    placement, sites = survey.placement, survey.inventory.sites
    rows = [
        {
            "kind": placement.kind(site),
            "chance": placement.chances[site].max(),
            "is_declared": bool(placement.given[site]),
            "atlas_source": placement.matches[source],
            "left_out": placement.matches[source] or "; ".join(placement.copies),
            "completeness": survey.completeness[source],
        }
        for site, source in enumerate(sites.source_of())
    ]
    return pd.DataFrame(rows, sites.names)


def resemblance(encoder: InputEncoder) -> pd.DataFrame:
    """Share out each kind's chance equally among its atlas sources, for each of the table's sources."""
    prior, names = encoder.prior, encoder.sites.sources
    table = pd.DataFrame(list(prior.sources.items()), columns=["atlas_source", "kind"])
    count = table.groupby("kind")["kind"].transform("size")
    parts = []
    for chances in encoder.source_kinds[: len(names)]:
        weights = table["kind"].map(dict(zip(prior.kinds, chances, strict=True))) / count
        own = table.assign(weight=weights.astype(float))
        own.loc[len(own)] = ["none of these", "", max(0.0, 1 - weights.sum())]
        parts.append(own.sort_values("weight", ascending=False, kind="stable"))
    found = pd.concat(parts, keys=names, names=["source", None])
    return found.reset_index("source", drop=len(names) == 1).reset_index(drop=True)


def term_sizes(posterior: Posterior) -> pd.Series:
    """Return the scatter from each term in a typical row. What the atlas leaves unknown counts as one."""
    unit = np.hstack([kernel.unit_variances(posterior.sizes, block.rows) for block in posterior.blocks]).mean(axis=1)
    variances = pd.Series(posterior.sizes) ** 2 * unit
    variances = variances.groupby(lambda name: "atlas" if part_of(name) == "atlas" else name).sum()
    return np.sqrt(variances[variances > 0]).sort_values(ascending=False).rename("dex")


def source_correlations(known: Inventory, prior_means: Array) -> pd.DataFrame:
    """Correlate the sources' departures from the atlas. Two that share fewer than three species get NaN."""
    departures = pd.Series(known.values - prior_means)[known.is_measured]
    departures -= departures.groupby(known.site[known.is_measured]).transform("mean")
    table = departures.groupby([known.codes[known.is_measured], known.source[known.is_measured]]).mean().unstack()
    names = known.sites.sources
    return table.reindex(columns=range(len(names))).set_axis(names, axis=1).corr(min_periods=3)


def isotope_ratios(posterior: Posterior, known: Inventory, given: Mapping[str, float]) -> pd.DataFrame:
    """Return the posterior of the ratio of each rare isotope in each source."""
    sizes = {name: size for name, size in posterior.sizes.items() if kernel.kernel_of(name) == "isotope ratios"}
    isotopes = [sorted(rare_isotopes(one)) for one in known.species]
    pairs = sorted(
        {
            (source, name)
            for source, code in zip(known.source.tolist(), known.codes, strict=True)
            for name in isotopes[code]
        }
    )
    records = []
    if pairs:
        shares, errors = np.array([isotope_prior(name, given) for _, name in pairs]).T
        # Each source and isotope is asked about as a molecule with that isotope, and nothing else to it.
        chemistry = replace(
            posterior.shared.chemistry[np.zeros(len(pairs), int)],
            isotopes=isotope_matrix([{name: error} for (_, name), error in zip(pairs, errors, strict=True)]),
        )
        sources, unknown = np.array([source for source, _ in pairs]), np.full(len(pairs), -1)
        shifts, variances = posterior.restricted(sizes).moments(
            Rows.plain(chemistry, np.arange(len(pairs)), sources, unknown), unknown
        )
        for (source, name), share, shift, variance in zip(pairs, shares, shifts, variances, strict=True):
            records.append((known.sites.sources[source], name, 10 ** -(share + shift), np.sqrt(variance), 10**-share))
    ratios = pd.DataFrame(records, columns=["source", "isotope", "ratio", "log_error", "prior"]).set_index("isotope")
    return ratios if len(known.sites.sources) > 1 else ratios.drop(columns="source")
