"""The look that all figures share."""

from typing import Any

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers differ as well.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "D", "P", "X", "h", "*", "p")
GREY = "#8a8a8a"
LOG_N = "log₁₀ N (cm⁻²)"


def series_style(position: int) -> dict[str, str]:
    """Return the colour and marker of the n-th series."""
    return {"color": COLOURS[position % len(COLOURS)], "marker": MARKERS[position % len(MARKERS)]}


def legend(ax: Any, entries: list[tuple[Any, str]], **options: Any) -> None:
    """Add a legend whose labels stay text, even with a dollar sign or a leading underscore."""
    box = ax.legend([handle for handle, _ in entries], ["."] * len(entries), fontsize="small", **options)
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False)


class Display:
    """Holds the ``ax_`` and ``figure_`` that were drawn on."""

    ax_: Any
    figure_: Any

    def _axes(self, ax: Any, size: tuple[float, float]) -> Any:
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(figsize=size, layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
        self.ax_, self.figure_ = ax, ax.figure
        return ax
