"""Fit the model's constants to an atlas."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, ndtr

from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.assumptions import FAINT_QUANTILE
from sklearn_astrochem.atlas.censoring import Gas, detection_limits
from sklearn_astrochem.atlas.chemistry import chemical_trends, discovery_history
from sklearn_astrochem.atlas.constants import Constants
from sklearn_astrochem.atlas.identity import deepest_survey
from sklearn_astrochem.atlas.prior import DEPTHS, atlas_process
from sklearn_astrochem.atlas.store import Atlas, record_of
from sklearn_astrochem.catalogue.entries import TMC1
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.brightness import bright_lines
from sklearn_astrochem.spectra.criteria import discovery_columns
from sklearn_astrochem.table.inventory import Inventory

TERMS = [
    *kernel.terms(kernel.CHEMISTRY, *DEPTHS, "source", "environment"),
    *kernel.terms(["variant", "isotope ratios", "a family's deuteration"], "source"),
    "deuteration by environment",
    kernel.NOISE,
]
# The sizes and the surveys' limits depend on each other, so they are fitted in turn.
_ROUNDS, _STEPS = 4, 12
# The errors of the isotope ratios are set in dilution.py.
_FIXED = ["isotope ratios by source"]
# Where each size starts, in dex. Its prior counts for one value.
_FIRST_SIZES, _FIRST_SIZE = {"level": 1.0, "isotope ratios": 1.0}, 0.2


def fit_constants(atlas: Atlas, rounds: int = _ROUNDS, steps: int = _STEPS) -> Constants:
    """Fit the sizes by marginal likelihood, and the surveys' limits by their rows' leave-one-out likelihood."""
    listed = atlas.as_inventory()
    rows = listed.is_measured & np.array([not one.is_isotopologue for one in listed.species])[listed.codes]
    families = listed.species_of(rows)
    trends = chemical_trends(families) | discovery_history(families, record_of(atlas))
    start = {name: _FIRST_SIZES.get(kernel.kernel_of(name), _FIRST_SIZE) for name in TERMS}
    centres = {name: float(values.mean()) for name, values in trends.items()}
    constants = Constants(start, float(listed.values[rows].mean()), centres, {}, 0.0, 0.4, 0.9, 0.0)
    for _ in range(rounds):
        sizes = atlas_process(atlas, constants)[0].fit_sizes(start, 1, steps, fixed=_FIXED, first=constants.sizes)
        constants = _with_limits_and_slopes(atlas, constants._replace(sizes=sizes))
    return constants._replace(margin=_margin(listed, constants.offset))


def _margin(listed: Inventory, offset: float) -> float:
    """Return how far the limit that TMC-1's detections imply lies above that of its deepest survey's noise."""
    site, (receiver, hours, _) = listed.richest_site(listed.sites.sources.index(TMC1)), deepest_survey(TMC1)  # type: ignore[misc]
    survey = Observation.preset(receiver, hours=hours, **Gas.at(listed, site, listed.kinds[site])._asdict())
    seen = listed.is_measured & (listed.site == site)
    needed = np.median(discovery_columns(bright_lines(listed.species_of(seen), survey).outcomes(survey)), axis=1)
    return float(np.quantile((listed.values[seen] - needed)[np.isfinite(needed)], FAINT_QUANTILE) + offset)


def _with_limits_and_slopes(atlas: Atlas, constants: Constants) -> Constants:
    process, known, surveys = atlas_process(atlas, constants)
    tree = process.condition(constants.sizes)
    _, _, mean, variance = process.left_out(tree)
    # A non-detection should lie below the limit, and a detection above it. Only a source whose list is complete can
    # test that.
    site = known.richest_site(known.sites.sources.index(TMC1))
    implied = (known.site == site) & (np.arange(len(known.site)) >= len(atlas.measurements))
    below, unseen_variance = (process.evidence.values - mean)[implied], (variance + known.errors**2)[implied]
    seen = known.is_measured & (known.site == site)
    limits, errors = detection_limits(known.species_of(seen), surveys[site])
    seen_margin, seen_error = (known.values[seen] - limits)[np.isfinite(limits)], errors[np.isfinite(limits)]

    def cost(trial: np.ndarray) -> float:
        # A few molecules, such as OH, are found in another band whatever their lines in this one.
        shift, softness, (completeness, stray) = trial[0], np.exp(trial[1]), expit(trial[2:])
        seen_z = (seen_margin - shift) / np.hypot(softness, seen_error)
        unseen_z = (below + shift) / np.sqrt(unseen_variance - constants.softness**2 + softness**2)
        seen, unseen = (stray + (1 - stray) * completeness * ndtr(z) for z in (seen_z, -unseen_z))
        return -np.log(seen).sum() - np.log1p(-unseen).sum()

    shift, log_softness, log_odds, _ = minimize(cost, [0, np.log(constants.softness), logit(0.9), logit(0.01)]).x
    at, _, pull = tree.messages[()]
    chemistry, sizes = process.shared.chemistry, constants.sizes
    slopes = np.concatenate(
        [sizes[f"{name} by atlas"] ** 2 * pull @ getattr(chemistry, name)[at] for name in ("trends", "history")]
    )
    return constants._replace(
        slopes=dict(zip(constants.centres, slopes.tolist(), strict=True)),
        offset=constants.offset + float(shift),
        softness=float(np.exp(log_softness)),
        completeness=float(expit(log_odds)),
    )
