"""The observation that a plan assumes, where the user gives none or only part of one."""

from typing import Any

from sklearn_astrochem.atlas.censoring import WARM
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.receivers import ALL_RECEIVERS, ANY_DISH
from sklearn_astrochem.table.sightings import Sightings

# The receivers for cold and for warm gas, and the time, where the user gives none.
_COLD_RECEIVER, _WARM_RECEIVER, _NOMINAL_HOURS = "yebes-q", "alma-6", 10
_GAS_IN_WORDS = {"t_ex": "the excitation temperature", "line_width": "the line width"}


def observation_for(
    survey: Survey, known: Sightings, site: int, telescope: str | None = None, **given: Any
) -> tuple[Observation, str]:
    """Complete an observation of one site, and say in words what had to be assumed.

    `given` holds any arguments of Observation; those that are None are not given.
    """
    given = {name: value for name, value in given.items() if value is not None}
    gas = {name: value for name, value in survey.gas(site)._asdict().items() if name not in given}
    assumed = [_GAS_IN_WORDS[name] for name in gas]
    values = gas | given
    if not {"rms", "rms_flux", "hours"} & given.keys():
        values["hours"] = _NOMINAL_HOURS
        assumed.append(f"{_NOMINAL_HOURS} hours")
    if not (telescope or "band" in given):
        telescope = _WARM_RECEIVER if values["t_ex"] >= WARM else _COLD_RECEIVER
        assumed.insert(0, "the receiver")
    if telescope:
        return Observation.preset(telescope, **values), _sentence(assumed)
    if not {"rms", "rms_flux", "t_sys"} & given.keys():
        values = {"receiver": ANY_DISH, "efficiency": ALL_RECEIVERS[ANY_DISH].efficiency} | values
        assumed.append("a good dish on a mountain that sees the whole band at once")
    return Observation(**values), _sentence(assumed)


def _sentence(assumed: list[str]) -> str:
    return f"Assumed: {', '.join(assumed)}." if assumed else ""
