"""Held-out accuracy, and the encoder's quality: ``python -m tests.benchmarks.accuracy``."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

import sklearn_astrochem as sa
from sklearn_astrochem.datasets import fetch_orion_kl, load_tmc1, read_candidates
from sklearn_astrochem.model_selection import MoleculeKFold, held_out_predictions
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.molecules.descriptors import compositions
from sklearn_astrochem.molecules.spelling import to_smiles
from tests.benchmarks.peers import reference_vectors

SHUFFLES = 5


@cache
def reference_vector(smiles):
    return reference_vectors([smiles])[0]


def reference(smiles):
    return np.array([reference_vector(text) for text in smiles])


def boosted(embedder, uncertainty):
    ensemble = sa.BootstrapEnsembleRegressor(n_estimators=20, uncertainty=uncertainty, n_jobs=-1, random_state=0)
    return make_pipeline(sa.PhysicalFeatureUnion(embedder), ensemble)


MODELS = {
    "ColumnDensityRegressor": sa.ColumnDensityRegressor(),
    "our bootstrap pipeline": boosted("vicgae", "calibrated"),
    "with AtlasFeatures": boosted(make_union(sa.VICGAETransformer(), sa.AtlasFeatures()), "calibrated"),
    "published encoder": boosted(FunctionTransformer(reference), "spread"),
    "mean": DummyRegressor(),
}


def held_out(model, X, y, by):
    errors, sigmas = [], []
    for seed in range(SHUFFLES):
        options = {"shuffle": True, "random_state": seed}
        cv = (
            KFold(**options)
            if by == "rows"
            else MoleculeKFold(by="family" if by == "families" else "species", **options)
        )
        mean, std = held_out_predictions(model, X, y, cv=cv, hide_conditions=by == "blind")
        errors.append(np.abs(mean - y.to_numpy()))
        sigmas.append(std)
    errors, sigmas = np.array(errors), np.array(sigmas)
    coverage = {f"{n} sigma": np.mean(errors < n * sigmas) for n in (1, 2) if np.isfinite(sigmas).all()}
    return {"mse": np.mean(errors**2), "between shuffles": np.mean(errors**2, axis=1).std(ddof=1), **coverage}


def encoder_quality(embed, orion):
    species = read_molecules(orion).species
    rare, main = [one for one in species if one.is_isotopologue], sorted({one.family for one in species})
    nearest = cosine_similarity(*(embed([to_smiles(one) for one in part]) for part in (rare, main))).argmax(axis=1)
    listed = read_molecules(read_candidates(Path(os.environ["SKLEARN_ASTROCHEM_DATA"], "candidates.smi")), errors="nan")
    vectors, counts = embed(listed.smiles()), compositions(listed.species)[:, :5]
    probed = cross_val_predict(RidgeCV(), vectors, counts, cv=KFold(shuffle=True, random_state=0))
    forms = [("[C-]#[O+]", "[C]=O"), ("[C+]#C[S-]", "[C]=C=S"), ("[C-]#CC#[O+]", "[C]=C=C=O"), ("C#[O+]", "[CH+]=O")]
    return {
        "least cosine of Lewis forms": min(cosine_similarity(embed(list(pair)))[0, 1] for pair in forms),
        "isotopologues nearest their parent": np.mean(
            [main[i] == one.family for i, one in zip(nearest, rare, strict=True)]
        ),
        "candidates embedded": vectors.any(axis=1).mean(),
        **{
            f"probe R² for {name}": score
            for name, score in zip("HCNOS", r2_score(counts, probed, multioutput="raw_values"), strict=True)
        },
    }


if __name__ == "__main__":
    orion = fetch_orion_kl(return_X_y=True)
    encoders = {"ours": sa.VICGAETransformer().fit([]).transform, "published": reference}
    print(pd.DataFrame({name: encoder_quality(embed, orion[0]) for name, embed in encoders.items()}).round(3))
    trials = {f"Orion KL {by}": (*orion, by) for by in ("rows", "species", "blind", "families")}
    trials["TMC-1 species"] = (*load_tmc1(return_X_y=True), "species")
    scores = {(trial, name): held_out(model, *data) for trial, data in trials.items() for name, model in MODELS.items()}
    print(pd.DataFrame(scores).T.round(3).to_string(na_rep=""))
