"""Draw a plot as an image that the page can hold."""

import base64
import io
import warnings
from typing import Any

from ._blocks import Figure

_STYLE: Any = {
    # The browser has fonts for scripts that matplotlib's lack.
    "svg.fonttype": "none",
    "svg.hashsalt": "skcrowd",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def can_draw() -> bool:
    """Tell whether matplotlib is installed."""
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        return False
    return True


def image_source(figure: Figure) -> str:
    """Return the plot as SVG in a data address."""
    import matplotlib.figure
    import matplotlib.style

    file = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        canvas = matplotlib.figure.Figure(figure.inches, layout="constrained")
        figure.draw(ax=canvas.subplots())
        metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        canvas.savefig(file, format="svg", dpi=200, metadata=metadata)
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
