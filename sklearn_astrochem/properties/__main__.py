"""Rebuild a shipped file: ``python -m sklearn_astrochem.properties FILE``. Calculations are cached."""

import argparse
import json

import safetensors.numpy

from sklearn_astrochem._files import write_whole
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.properties import correction
from sklearn_astrochem.properties.cache import calculate_all, method_for
from sklearn_astrochem.properties.calculation import Calculation
from sklearn_astrochem.properties.census import log_ratios, read_census
from sklearn_astrochem.properties.estimate import WEIGHTS_PATH
from sklearn_astrochem.properties.lookup import CALCULATIONS_PATH, CENSUS_PATH, shipped_calculations
from sklearn_astrochem.properties.samples import training_jobs
from sklearn_astrochem.properties.training import examples, train
from sklearn_astrochem.vicgae.corpus import build_corpus, qm9_table

_STEPS = 30_000


def rebuild_catalogue(cache: str | None, only: list[str]) -> None:
    """Calculate the catalogue's molecules, or only some. One that fails is named, and left to the learned estimate."""
    entries = Catalogue.of().entries.values()
    chosen = [entry for entry in entries if not only or entry.label in only]
    jobs, found = [(entry.smiles, method_for(entry.species)) for entry in chosen], dict(shipped_calculations())
    for entry, outcome in zip(chosen, calculate_all(jobs, cache=cache, n_jobs=-1, progress=True), strict=True):
        found.pop(entry.species, None)
        if isinstance(outcome, str):
            print(entry.label, outcome)
        else:
            found[entry.species] = outcome
    lines = [json.dumps(found[entry.species], separators=(",", ":")) for entry in entries if entry.species in found]
    write_whole(CALCULATIONS_PATH, "\n".join([*lines, ""]).encode())


def rebuild_census(wheel: str) -> None:
    """Extract the census's values, and fit the correction of calculated constants to them."""
    table = read_census(wheel)
    write_whole(CENSUS_PATH, table.to_csv(index=False, float_format="%.10g", lineterminator="\n").encode())
    write_whole(correction.PATH, json.dumps(correction.fit_correction(*log_ratios(table)), indent=0).encode())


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
    parser.add_argument("file", choices=["catalogue", "census", "estimate"])
    parser.add_argument("--cache", metavar="FOLDER", help="where calculations are kept; by default the user's cache")
    parser.add_argument("--only", metavar="LABEL", nargs="+", default=[], help="for catalogue: calculate just these")
    parser.add_argument("--wheel", default="astromol-2021.7-py3-none-any.whl", help="for census: astromol's wheel")
    args = parser.parse_args()
    if args.file == "catalogue":
        rebuild_catalogue(args.cache, args.only)
    elif args.file == "census":
        rebuild_census(args.wheel)
    else:
        rebuild_estimate(args.cache)
