"""Templates, which escape everything, and the pictures in them."""

import base64
import io
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from typing import Any

import jinja2

from sklearn_astrochem._tables import rounded
from sklearn_astrochem.catalogue.names import label_and_name, typeset
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.rendering.structures import draw_svg


def render(template: str, **values: Any) -> str:
    """Fill a template."""
    return _templates().get_template(template).render(values)


def figure_uri(draw: Callable[[Any], object], size: tuple[float, float]) -> str:
    """Call `draw` on a new figure, outside pyplot, and return it for an ``img`` tag."""
    from matplotlib.figure import Figure

    figure, picture = Figure(size, layout="constrained"), io.StringIO()
    draw(figure)
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return _svg_uri(picture.getvalue())


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    templates.filters["typeset"] = lambda smiles: typeset(Species.from_smiles(smiles))
    templates.filters["common_name"] = lambda smiles: label_and_name(Species.from_smiles(smiles))[1]
    templates.filters["drawing"] = lambda smiles, base=None: _svg_uri(draw_svg(smiles, base))
    templates.filters["dex"] = lambda value: f"{value:.2f}" if value == value else "–"
    templates.filters["digest"] = lambda text: "sha256-" + base64.b64encode(sha256(text.encode()).digest()).decode()
    templates.filters["rounded"] = rounded
    templates.filters["scientific"] = lambda log: f"{10**log:.1e}".replace("e+", "e")
    templates.filters["percent"] = lambda value: f"{value:.0%}" if value == value else "–"
    return templates


def _svg_uri(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
