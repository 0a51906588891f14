"""The C2H4O and C2H4S isomers towards the Compact Ridge. Writes isomers.png."""

import matplotlib.pyplot as plt

from sklearn_astrochem import ColumnDensityRegressor, rank_candidates
from sklearn_astrochem.datasets import fetch_orion_kl
from sklearn_astrochem.plotting import IsomerDisplay

model = ColumnDensityRegressor().fit(*fetch_orion_kl(return_X_y=True))
figure, axes = plt.subplots(2, figsize=(5.5, 4.5), sharex=True, layout="constrained")
for ax, isomers in zip(axes, [["CC=O", "C=CO", "C1CO1"], ["CC=S", "C=CS", "C1CS1"]], strict=True):
    ranking = rank_candidates(model, isomers, environment="Compact Ridge", threshold=15)
    print(ranking[["smiles", "formula", "prediction", "std", "p_exceeds", "nearest_species"]].round(2))
    IsomerDisplay.from_predictions(ranking, ax=ax)
figure.savefig("isomers.png", dpi=150)
print("The error bars are wider than the gaps between isomers: this inventory cannot put them in order.")
