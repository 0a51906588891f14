"""One self-contained HTML page about an inventory."""

from sklearn_astrochem.report.page import make_report

__all__ = ["make_report"]
