"""From a fitted model to a search: candidates, their ranking, and a plan for a proposal."""

from sklearn_astrochem.planning.export import write_limits, write_plan
from sklearn_astrochem.planning.plan import plan_search
from sklearn_astrochem.planning.ranking import rank_candidates
from sklearn_astrochem.planning.where import where_to_search

__all__ = ["plan_search", "rank_candidates", "where_to_search", "write_limits", "write_plan"]
