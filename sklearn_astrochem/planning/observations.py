"""The observation that a plan assumes, where the user gives none or only part of one."""

from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_astrochem.regression.survey import WARM, Survey, depth_of
from sklearn_astrochem.rendering import rounded
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.table.sightings import Sightings

DEEPER = 3
# In GHz: the bands of the large single dishes for cold gas, and those of ALMA and NOEMA for warm gas.
_COLD_BAND, _WARM_BAND = (18, 116), (72, 370)
_NOMINAL_T_SYS, _NOMINAL_HOURS = 100, 10
_GAS_IN_WORDS = {"t_ex": "the excitation temperature", "line_width": "the line width"}


def observation_for(
    survey: Survey, known: Sightings, site: int, telescope: str | None = None, **given: Any
) -> tuple[Observation, str]:
    """Complete an observation of one site, and say in words what had to be assumed.

    `given` holds any arguments of Observation; those that are None are not given.
    """
    given = {name: value for name, value in given.items() if value is not None}
    gas = {name: value for name, value in survey.gas(known, site)._asdict().items() if name not in given}
    assumed = [_GAS_IN_WORDS[name] for name in gas]
    values = gas | given
    if telescope:
        if not {"rms", "hours"} & given.keys():
            values["hours"] = _NOMINAL_HOURS
            assumed.append(f"{_NOMINAL_HOURS} hours")
        return Observation.preset(telescope, **values), _sentence(assumed)
    if "band" not in given:
        values["band"] = _WARM_BAND if values["t_ex"] >= WARM else _COLD_BAND
        assumed.insert(0, "the band")
    if "rms" in given:
        return Observation(**values), _sentence(assumed)
    nominal = Observation(**values | {"hours": given.get("hours", 1)}, t_sys=_NOMINAL_T_SYS)
    assumed.append(f"a system temperature of {_NOMINAL_T_SYS} K")
    if "hours" in given:
        return nominal, _sentence(assumed)
    table = depth_of(known, site, replace(nominal, t_sys=None, hours=None, rms=1))
    if table is None:
        assumed.append(f"{_NOMINAL_HOURS} hours, since the table is too small to show its survey's depth")
        return replace(nominal, hours=_NOMINAL_HOURS), _sentence(assumed)
    observation = table.deeper(DEEPER)
    hours = float(nominal.noise(np.mean(nominal.band)) / observation.noise(0)) ** 2
    assumed.insert(0, f"a survey {DEEPER} times deeper than the table's faint edge")
    return replace(observation, hours=hours), _sentence(assumed)


def describe(observation: Observation) -> str:
    """Give an observation in one line."""
    (low, high), time = observation.band, observation.hours
    hours = "" if not time else " in under 0.1 h" if time < 0.1 else f" in {rounded(time)} h"
    noise = 1e3 * float(observation.noise((low + high) / 2))
    size = (
        f"a source of {observation.source_size:g} arcsec" if observation.source_size else "a source that fills the beam"
    )
    return (
        f"{low:g}–{high:g} GHz, {rounded(noise)} mK over one line width{hours}; {observation.t_ex:.3g} K, "
        f"{observation.line_width:.2g} km/s and {size}; a detection is {observation.threshold:g}σ in one line."
    )


def _sentence(assumed: list[str]) -> str:
    return f"Assumed: {', '.join(assumed)}." if assumed else ""
