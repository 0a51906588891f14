"""What is timed. A case does its set-up, then returns the work; each runs in a process of its own."""

import io
import json
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import selfies
from rdkit import Chem
from sklearn.ensemble import BaggingRegressor, GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_astrochem as sa
from sklearn_astrochem import plotting
from sklearn_astrochem.datasets import (
    check_inventory,
    fetch_orion_kl,
    load_catalogue,
    load_tmc1,
    make_inventory,
    read_inventory,
)
from sklearn_astrochem.explain.bridge import import_exmol
from sklearn_astrochem.model_selection import MoleculeKFold
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.properties.lookup import records_for
from sklearn_astrochem.spectra import Observation, line_list, partition_function
from sklearn_astrochem.spectra.brightness import bright_lines
from tests.benchmarks.plain import boosted_member

GLYCINE, RIDGE = "NCC(=O)O", "Compact Ridge"
EXPLAINED = {"[Si]=S": "Plateau", "C=CC#N": "Hot Core", GLYCINE: RIDGE}
FOLDER = Path(tempfile.gettempdir())


def qm9(count):
    return (FOLDER / "qm9.smi").read_text().split()[:count]


def orion():
    return fetch_orion_kl(return_X_y=True)


def warm(**options):
    transformer = sa.VICGAETransformer(**options).fit([])
    transformer.transform(["S"])
    return transformer


def peers():
    from tests.benchmarks import peers

    return peers


def embed(count, n_jobs):
    return partial(warm(n_jobs=n_jobs).transform, qm9(count))


def embed_singly(count):
    transformer, smiles = warm(), qm9(count)
    return lambda: [transformer.transform([text]) for text in smiles]


def embed_reference(count, how):
    return partial(getattr(peers(), how), qm9(count))


def parsing_floor(count):
    smiles = qm9(count)
    return lambda: [selfies.encoder(Chem.MolToSmiles(Chem.MolFromSmiles(text)), strict=False) for text in smiles]


def members(how, n_jobs, size):
    """Fit 100 boosted members, each on `size` rows drawn from Orion KL."""
    X, y = orion()
    X, y, base = sa.PhysicalFeatureUnion().fit_transform(X), y.to_numpy(), GradientBoostingRegressor()
    # Workers start, and import what they need, before the clock does.
    sa.BootstrapEnsembleRegressor(base, 8, n_jobs=n_jobs).fit(X, y)
    if how == "loop":
        return lambda: joblib.Parallel(n_jobs)(joblib.delayed(boosted_member)(X, y, seed, size) for seed in range(100))
    if how == "bagging":
        # It cannot draw more rows than it is given.
        rows = np.random.default_rng(0).integers(len(y), size=size) if size > len(y) else slice(None)
        return partial(BaggingRegressor(base, 100, n_jobs=n_jobs).fit, X[rows], y[rows])
    return partial(sa.BootstrapEnsembleRegressor(base, 100, max_samples=size, n_jobs=n_jobs).fit, X, y)


def grid_search(n_families):
    X, y = make_inventory(n_families, n_environments=2, random_state=0, return_X_y=True)
    search = GridSearchCV(
        make_pipeline(sa.PhysicalFeatureUnion(warm()), Ridge()), {"ridge__alpha": [0.1, 1, 10]}, cv=MoleculeKFold()
    )
    return partial(search.fit, X, y)


def fit(rows, limit_fraction=0):
    warm()
    data = (
        make_inventory(rows // 5, n_environments=5, limit_fraction=limit_fraction, random_state=0, return_X_y=True)
        if rows
        else orion()
    )
    return partial(sa.ColumnDensityRegressor().fit, *data)


def sample(n_sources):
    """Fit a sample of sources with 15 molecules each, a fifth of them limits."""
    X, y = make_inventory(15, n_sources=n_sources, limit_fraction=0.2, random_state=0, return_X_y=True)
    return partial(sa.ColumnDensityRegressor().fit, X, y)


def fill(n_sources):
    """Fill the gaps of such a sample, and give its ratios."""
    X, y = make_inventory(15, n_sources=n_sources, limit_fraction=0.2, random_state=0, return_X_y=True)
    kept = np.random.default_rng(0).random(len(y)) < 0.8
    model = sa.ColumnDensityRegressor().fit(X[kept], y[kept])
    return lambda: ((filled := sa.fill_gaps(model)).ratios(), filled.typical_ratios())


def atlas_features(count):
    return partial(sa.AtlasFeatures().fit(["S"]).transform, qm9(count))


def reload(rows):
    return partial(pickle.loads, pickle.dumps(fit(rows)()))


def screen(rows, how):
    """Predict with error bars; there are ten rows to a molecule, in five environments and two states."""
    X, y = orion()
    table = pd.MultiIndex.from_product([qm9(rows // 10), X["environment"].unique(), [0, 1]])
    table = table.to_frame(False, ["smiles", "environment", "vibrational_state"])
    ensemble = make_pipeline(sa.PhysicalFeatureUnion(), sa.BootstrapEnsembleRegressor(n_estimators=20))
    return partial(
        (ensemble if how == "ensemble" else sa.ColumnDensityRegressor()).fit(X, y).predict, table, return_std=True
    )


def whole_job(how):
    X, y = orion()
    smiles = qm9(10_000)

    def ours():
        ensemble = make_pipeline(sa.PhysicalFeatureUnion(), sa.BootstrapEnsembleRegressor(n_estimators=20))
        explainer = sa.ExmolExplainer(ensemble if how == "ensemble" else None).fit(X, y)
        return sa.rank_candidates(explainer, smiles), [explainer.explain(*case) for case in EXPLAINED.items()]

    def theirs():
        model = peers().PaperModel(X, y)
        screened = [model.predict(smiles, environment) for environment in X["environment"].unique()]
        return screened, [
            sample_space(text, partial(model.predict, environment=place)) for text, place in EXPLAINED.items()
        ]

    warm()
    if how == "reference":
        peers(), import_exmol()
    return theirs if how == "reference" else ours


def sample_space(smiles, predict):
    exmol = import_exmol()
    # Its default alphabet refuses silicon.
    options = {"alphabet": exmol.get_basic_alphabet() | {"[Si]"}, "num_samples": 3000} if "Si" in smiles else None
    return exmol.sample_space(smiles, predict, batched=True, quiet=True, method_kwargs=options)


def explain(how, smiles=GLYCINE):
    explainer = sa.ExmolExplainer(method="stoned" if how == "stoned" else "edits", random_state=0).fit(*orion())
    import_exmol(), warm()
    if how == "exmol":
        return partial(
            sample_space, smiles, lambda batch: explainer.predict(pd.DataFrame({"smiles": batch, "environment": RIDGE}))
        )
    if how == "reference":
        return partial(sample_space, smiles, partial(peers().PaperModel(*orion()).predict, environment=RIDGE))
    return partial(explainer.explain, smiles, RIDGE)


def table_file(rows):
    make_inventory(rows // 10, n_environments=10, random_state=0).frame.to_csv(FOLDER / "table.csv", index=False)
    return FOLDER / "table.csv"


def read(rows, how):
    return partial({"read": read_inventory, "check": check_inventory}[how], table_file(rows))


def displays():
    data = orion()
    explainer, smiles = sa.ExmolExplainer().fit(*data), qm9(1000)
    return lambda: [
        display.figure_.savefig(io.BytesIO())
        for display in (
            plotting.PredictionDisplay.from_estimator(explainer, *data),
            plotting.CoverageDisplay.from_estimator(explainer, *data),
            plotting.RankingDisplay.from_estimator(explainer, smiles),
            plotting.ChemicalSpaceDisplay.from_estimator(explainer, smiles),
            plotting.IsomerDisplay.from_estimator(explainer, ["CC=O", "C=CO"], environment=RIDGE),
            plotting.CounterfactualDisplay.from_estimator(explainer, GLYCINE, environment=RIDGE),
        )
    ]


def plan(count, n_jobs=None):
    model = sa.ColumnDensityRegressor(n_jobs=n_jobs).fit(*load_tmc1(limits=True, return_X_y=True))
    return partial(sa.plan_search, model, qm9(count) if count else None)


def labels(count):
    known = load_catalogue()["label"]
    return partial(
        sa.resolve_labels, [f"{known[n % len(known)]}, v={n // len(known) % 3}" for n in range(count)], errors="nan"
    )


def brightness(count):
    """Estimate the properties of molecules that have been read, and find their best lines."""
    species, observation = read_molecules(qm9(count)).species, Observation((31, 50), 9, 0.6, rms=1)
    records_for(read_molecules(["S"]).species)
    return lambda: bright_lines(species, observation)


def spectrum(how):
    """The same lines on the same 200,000 channels."""
    lines, observation = line_list("N#Cc1ccccc1", (30, 40), max_energy=60), Observation((30, 40), 9, 3, rms=1)
    channels = np.linspace(30, 40, 200_000)
    if how == "ours":
        return partial(observation.spectrum, lines, 12, channels)
    from astropy import constants, units
    from pyspeckit.spectrum.models.lte_molecule import generate_model

    frequency, energy = lines["frequency"].to_numpy() * units.GHz, lines["e_upper"].to_numpy() * constants.k_B.cgs.value
    columns = np.log10(lines["einstein_a"].to_numpy()), lines["g_upper"].to_numpy(), energy
    return partial(
        generate_model,
        channels * units.GHz,
        0,
        3 / 2.355,
        9,
        1e12,
        frequency,
        *columns,
        lambda t_ex: float(partition_function(lines, t_ex)),
    )


def python(*words):
    return partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True, cwd=FOLDER)


def command(line, rows=0):
    if "sample.csv" in line:
        table = make_inventory(15, n_sources=rows // 12, limit_fraction=0.2, random_state=0).frame
        table.sample(rows, random_state=0).to_csv(FOLDER / "sample.csv", index=False)
    elif rows:
        table_file(rows)
    return python("-m", "sklearn_astrochem", *line.split())


if __name__ == "__main__":
    name, *args = json.loads(sys.argv[1])
    work = globals()[name](*args)
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    who = resource.RUSAGE_CHILDREN if name in ("python", "command") else resource.RUSAGE_SELF
    print(seconds, resource.getrusage(who).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
