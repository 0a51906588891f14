"""A forest on 1,500 QM9 molecules, for properties not trained on: ``python -m tests.benchmarks.encoder``."""

import sys

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import r2_score

from sklearn_astrochem import VICGAETransformer
from sklearn_astrochem.vicgae.corpus import qm9_table

PROPERTIES = ["HOMO_LUMO_gap_au", "HOMO_au", "Polarizability_bohr3", "Heatcapacity_Cv_cal_mol_K"]
TRAIN = 1500


def forest_scores(features, table):
    forests = (
        RandomForestRegressor(max_features=0.3, random_state=0).fit(features[:TRAIN], table[name][:TRAIN])
        for name in PROPERTIES
    )
    return {
        name: r2_score(table[name][TRAIN:], forest.predict(features[TRAIN:]))
        for name, forest in zip(PROPERTIES, forests, strict=True)
    }


if __name__ == "__main__":
    table = qm9_table().sample(TRAIN + 3000, random_state=0)
    morgan, mols = rdFingerprintGenerator.GetMorganGenerator(radius=2), [*map(Chem.MolFromSmiles, table["SMILES"])]
    features = {
        "VICGAE": VICGAETransformer(weights=sys.argv[1] if sys.argv[1:] else None).fit_transform(table["SMILES"]),
        "Morgan bits": np.array([morgan.GetFingerprintAsNumPy(mol) for mol in mols]),
        "Morgan counts": np.array([morgan.GetCountFingerprintAsNumPy(mol) for mol in mols]),
    }
    print(pd.DataFrame({name: forest_scores(values, table) for name, values in features.items()}).round(3))
