"""The observation that a plan assumes, where the user gives none or only part of one."""

from typing import Any, NamedTuple

import numpy as np

from sklearn_astrochem.atlas.assumptions import typical
from sklearn_astrochem.atlas.censoring import Gas
from sklearn_astrochem.atlas.identity import declination_of, deepest_survey
from sklearn_astrochem.atlas.store import Atlas
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.receivers import ALL_RECEIVERS, ANY_DISH, RECEIVERS

# The hours of a typical proposal, and other receivers to use if the usual one cannot see a source or has already
# surveyed it.
_ARRAY_HOURS, _DISH_HOURS = 10, 50
_SOUTHERN_RECEIVER, _SECOND_RECEIVER = "alma-3", "iram-3mm"
DEEPER_DATA = "Deeper data exist, so little that is new can be found:"
_GAS_IN_WORDS = {"t_ex": "the excitation temperature", "line_width": "the line width"}


class Setting(NamedTuple):
    """What is known of a site: its kind and gas, its size in arcsec or NaN, and the atlas source that it is, if any."""

    kind: str
    gas: Gas
    source_size: float
    atlas_source: str


class Proposal(NamedTuple):
    """An observation, words on what it assumes, and whether its tunings are still to be chosen."""

    observation: Observation
    note: str = ""
    needs_tuning: bool = False


def proposal_for(setting: Setting, atlas: Atlas, telescope: str | None = None, **given: Any) -> Proposal:
    """Complete an observation of one site from some arguments of Observation. Those that are None are not given."""
    given = {name: value for name, value in given.items() if value is not None}
    values: dict[str, Any] = {name: value for name, value in setting.gas._asdict().items() if name not in given}
    assumed, has_noise = [_GAS_IN_WORDS[name] for name in values], {"rms", "rms_flux"} & given.keys()
    if not (telescope or "band" in given):
        telescope = typical(setting.kind).receiver
        if not RECEIVERS[telescope].can_see(declination_of(setting.atlas_source)):
            telescope = _SOUTHERN_RECEIVER
        elif (published := deepest_survey(setting.atlas_source)) and published.receiver == telescope:
            telescope = _SECOND_RECEIVER
        assumed.insert(0, "the receiver")
    if not (has_noise or "hours" in given):
        values["hours"] = _ARRAY_HOURS if str(telescope).lower().startswith("alma") else _DISH_HOURS
        assumed.append(f"{values['hours']} hours")
    size, is_guess = _source_size(setting, atlas)
    if size and "source_size" not in given:
        if telescope or {"beam_size", "dish"} & given.keys():
            values["source_size"] = size
            assumed += [f"the size of a typical {setting.kind}"] if is_guess else []
        else:
            assumed.append("a beam no larger than the source")
    if telescope:
        observation = Observation.preset(telescope, **values | given)
    else:
        if not (has_noise or "t_sys" in given):
            values |= {"receiver": ANY_DISH, "efficiency": ALL_RECEIVERS[ANY_DISH].efficiency}
            assumed.append("a good dish on a mountain that sees the whole band at once")
        observation = Observation(**values | given)
    needs_tuning = observation.n_tunings > 1 and not (has_noise or {"band", "windows"} & given.keys())
    assumed += ["the tunings that promise most detections"] if needs_tuning else []
    return Proposal(observation, f"Assumed: {', '.join(assumed)}." if assumed else "", needs_tuning)


def earlier_observation(setting: Setting) -> Observation | None:
    """Return the deepest survey that is published for an atlas source, if its time is known."""
    published = deepest_survey(setting.atlas_source)
    return published and Observation.preset(published.receiver, hours=published.hours, **setting.gas._asdict())


def cautions(setting: Setting, observation: Observation) -> str:
    """Say if an atlas source does not rise at this telescope, or has been observed with it for longer."""
    name, receiver, published = setting.atlas_source, observation.telescope, deepest_survey(setting.atlas_source)
    if receiver and observation.receiver != ANY_DISH and not receiver.can_see(declination_of(name)):
        return f"{name} stays too low in the sky at {receiver.site} to be observed."
    if published and published.receiver == observation.receiver and published.hours > (observation.hours or np.inf):
        return f"{DEEPER_DATA} this receiver has spent {published.hours:,.0f} h on {name} in {published.reference}."
    return ""


def _source_size(setting: Setting, atlas: Atlas) -> tuple[float | None, bool]:
    """Return the size from the table, the atlas or else the kind, and whether it is that last guess."""
    published = [
        row.source_size for row in atlas.measurements if row.source == setting.atlas_source and row.source_size
    ]
    if np.isfinite(setting.source_size) or published:
        return float(setting.source_size if np.isfinite(setting.source_size) else np.median(published)), False
    return typical(setting.kind).source_size, True
