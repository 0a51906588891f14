"""The paper's three explanations on Orion KL. Writes a PNG file for each."""

from sklearn_astrochem import ColumnDensityRegressor, ExmolExplainer
from sklearn_astrochem.datasets import fetch_orion_kl
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.plotting import CounterfactualDisplay

explainer = ExmolExplainer(ColumnDensityRegressor()).fit(*fetch_orion_kl(return_X_y=True))

for name, smiles, environment, in_the_paper in [
    ("silicon_sulfide", "[Si]=S", "Plateau", ["[Si]=C=S", "[C]=C=S"]),
    ("vinyl_cyanide", "C=CC#N", "Hot Core", ["S=CC#N", "COC#N"]),
    ("glycine", "NCC(=O)O", "Compact Ridge", ["CC(N)=O", "NCCC(=O)O"]),
]:
    explanation = explainer.explain(smiles, environment=environment)
    print(f"\n{explanation}\nAmong the candidates, the paper's:")
    wanted = read_molecules(in_the_paper).species
    found = [species in wanted for species in read_molecules(explanation.candidates).per_row()]
    print(explanation.candidates.loc[found, ["smiles", "edit", "similarity", "delta"]].round(2))
    CounterfactualDisplay.from_predictions(explanation).figure_.savefig(f"{name}.png", dpi=150)
