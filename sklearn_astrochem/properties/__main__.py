"""Rebuild a shipped file: ``python -m sklearn_astrochem.properties {catalogue,estimate}``. Calculations are cached."""

import argparse
import json

import safetensors.numpy

from sklearn_astrochem._files import write_whole
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.properties.cache import calculate_all, method_for
from sklearn_astrochem.properties.calculation import Calculation
from sklearn_astrochem.properties.estimate import WEIGHTS_PATH
from sklearn_astrochem.properties.lookup import CALCULATIONS_PATH, shipped_calculations
from sklearn_astrochem.properties.samples import training_jobs
from sklearn_astrochem.properties.training import examples, train
from sklearn_astrochem.vicgae.corpus import build_corpus, qm9_table

_STEPS = 30_000


def rebuild_catalogue(cache: str | None) -> None:
    """Calculate every molecule of the catalogue. One that fails is named, and is left to the learned estimate."""
    entries = Catalogue.of().entries.values()
    jobs = [(entry.smiles, method_for(entry.species)) for entry in entries]
    lines = []
    for entry, outcome in zip(entries, calculate_all(jobs, cache=cache, n_jobs=-1, progress=True), strict=True):
        if isinstance(outcome, str):
            print(entry.label, outcome)
        else:
            lines.append(json.dumps(outcome, separators=(",", ":")) + "\n")
    write_whole(CALCULATIONS_PATH, "".join(lines).encode())


def rebuild_estimate(cache: str | None) -> None:
    """Calculate the training set and train on it. Every molecule known in space is kept out, to test the result."""
    qm9, catalogue = qm9_table(), Catalogue.of()
    outcomes = calculate_all(training_jobs(qm9["SMILES"]), cache=cache, n_jobs=-1, progress=True)
    calculations = [one for one in outcomes if isinstance(one, Calculation)] + list(shipped_calculations().values())
    data = examples(calculations, qm9, {one.flat for one, entry in catalogue.entries.items() if entry.year})
    pool = read_molecules(build_corpus(qm9["SMILES"].tolist(), draws=90_000, seed=0)).species
    weights = train(data, list({one.family: None for one in pool}), _STEPS, progress=True)
    write_whole(WEIGHTS_PATH, safetensors.numpy.save(weights))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", choices=["catalogue", "estimate"])
    parser.add_argument("--cache", metavar="FOLDER", help="where calculations are kept; by default the user's cache")
    args = parser.parse_args()
    (rebuild_catalogue if args.file == "catalogue" else rebuild_estimate)(args.cache)
