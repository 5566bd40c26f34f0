"""Fill in a report's template, and turn figures into inline images."""

import base64
import io
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct to colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")


def render_page(template: Path, **values: object) -> str:
    """Fill in a template that extends base.html. Every value is escaped.

    In the template, `{{ figure | inline_image }}` is the address of an image.
    """
    environment = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["inline_image"] = inline_image
    return environment.get_template(template.name).render(version=version("evolstm"), **values)


def as_svg(figure: Figure) -> bytes:
    """The same figure gives the same bytes."""
    image = io.BytesIO()
    with rc_context({"svg.hashsalt": "evolstm"}):
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()


def inline_image(figure: Figure | bytes) -> str:
    svg = figure if isinstance(figure, bytes) else as_svg(figure)
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def plain_label(text: str) -> str:
    """A user's text for a figure, where dollar signs would otherwise start a formula."""
    return text.replace("$", r"\$")
