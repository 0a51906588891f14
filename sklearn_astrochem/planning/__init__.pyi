from .export import write_plan
from .plan import plan_search
from .ranking import rank_candidates

__all__ = ["plan_search", "rank_candidates", "write_plan"]
