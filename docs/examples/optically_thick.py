"""Baselines for species whose own lines are too optically thick to measure, towards Orion KL."""

from sklearn_astrochem import ColumnDensityRegressor, rank_candidates
from sklearn_astrochem.datasets import fetch_orion_kl

model = ColumnDensityRegressor().fit(*fetch_orion_kl(return_X_y=True))
print(model.isotope_ratios_.round(2))

# Carbon monoxide, CS, HCN, methanol and water: the Compact Ridge has only their rare isotopologues.
thick = ["[C-]#[O+]", "[C-]#[S+]", "C#N", "CO", "O"]
ranking = rank_candidates(model, thick, environment="Compact Ridge")
print(ranking[["formula", "prediction", "std", "nearest_species"]].round(2))

print("\nThe rows with most influence on carbon monoxide:")
print(model.influences(ranking.loc[[0]])[["species", "environment", "observed", "weight"]].round(2))
