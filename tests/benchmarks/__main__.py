"""Time every public feature beside its peers: ``python -m tests.benchmarks [SECTION ...]``."""

import compileall
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from sklearn_astrochem.vicgae.corpus import read_qm9
from tests.helpers import C60, ROOT

# A short case is repeated, and its median given.
MOST_RUNS, ENOUGH_SECONDS = 5, 25


class Row(NamedTuple):
    """A case, and how many items it handles. A slow peer is given fewer, and compared per item."""

    label: str
    case: tuple
    items: int = 1
    one_core: bool = False


# Within each group, every row's speed is also given as a multiple of the first's.
SECTIONS = {
    "embed": [
        [
            Row("reference, one core", ("embed_reference", 500, "reference_vectors"), 500, True),
            Row("reference, two cores", ("embed_reference", 500, "reference_vectors"), 500),
            Row("reference batched by hand, one core", ("embed_reference", 10_000, "reference_batched"), 10_000, True),
            Row("parsing floor, one core", ("parsing_floor", 20_000), 20_000, True),
            Row("100,000 molecules, one core", ("embed", 100_000, 1), 100_000, True),
            Row("100,000 molecules, two cores", ("embed", 100_000, 2), 100_000),
            Row("one molecule at a time, warm", ("embed_singly", 1000), 1000),
        ],
        *([Row(f"{n} molecules, n_jobs={jobs}", ("embed", n, jobs)) for jobs in (1, -1)] for n in (1000, 20_000)),
    ],
    "ensemble": [
        [
            Row(f"100 members on {size} rows, {how}, n_jobs={jobs}", ("members", how, jobs, size))
            for how in ("loop", "bagging", "ours")
        ]
        for size, jobs in [(500, 1), (500, 2), (172, 1)]
    ],
    "search": [[Row(f"grid search, {2 * n} rows, 15 fits", ("grid_search", n))] for n in (100, 5000)],
    "fit": [
        [Row("Orion KL", ("fit", 0))],
        *([Row(f"{rows} rows", ("fit", rows))] for rows in (1000, 5000, 8000)),
        [Row("5000 rows, 30% limits", ("fit", 5000, 0.3))],
        [Row(f"{count} sources of 15 molecules", ("sample", count), count) for count in (100, 1000)],
    ],
    "samples": [[Row(f"fill the gaps of {count} sources", ("fill", count), count) for count in (20, 1000)]],
    "features": [
        [Row(f"AtlasFeatures of {count} molecules", ("atlas_features", count), count) for count in (10, 20_000)]
    ],
    "load": [[Row("unpickle Orion KL", ("reload", 0))], [Row("unpickle 5000 rows", ("reload", 5000))]],
    "screen": [
        [Row(f"{rows} rows, {how}", ("screen", rows, how), rows) for rows in (10**5, 10**6)]
        for how in ("process", "ensemble")
    ],
    "explain": [
        [Row(f"glycine, {how}", ("explain", how)) for how in ("reference", "exmol", "edits", "stoned")],
        *(
            [Row(name, ("explain", "edits", smiles))]
            for name, smiles in [("C60", C60), ("a 240-atom chain", "CCO" * 80)]
        ),
    ],
    "job": [
        [Row(f"fit, screen and explain, {how}", ("whole_job", how)) for how in ("reference", "ensemble", "process")]
    ],
    "read": [
        [Row(f"{how} {rows} rows", ("read", rows, how), rows) for rows in (200, 100_000)] for how in ("read", "check")
    ],
    "labels": [[Row(f"resolve {rows} labels", ("labels", rows), rows) for rows in (200, 100_000)]],
    "spectra": [
        [Row("properties and best lines, one core", ("brightness", 20_000), 20_000, True)],
        [Row(f"a spectrum, {how}", ("spectrum", how)) for how in ("pyspeckit", "ours")],
    ],
    "plan": [
        [Row("TMC-1, proposing the candidates", ("plan", 0))],
        [Row(f"{count} candidates", ("plan", count), count) for count in (5_000, 100_000)],
        [Row("100000 candidates, n_jobs=2", ("plan", 100_000, 2), 100_000)],
    ],
    "plot": [[Row("six displays", ("displays",))]],
    "import": [
        [
            Row("scikit-learn and pandas", ("python", "-c", "import sklearn, pandas")),
            Row("sklearn_astrochem", ("python", "-c", "import sklearn_astrochem")),
            Row("with every estimator", ("python", "-c", "from sklearn_astrochem import *")),
        ]
    ],
    "cli": [
        [Row(f"{line} ({rows} rows)" if rows else line, ("command", line, rows))]
        for line, rows in [
            ("--help", 0),
            ("report", 0),
            ("report orion-kl", 0),
            ("report table.csv", 2000),
            ("report sample.csv", 240),
            ("report sample.csv", 12_000),
            ("fill sample.csv -o out.csv", 240),
            ("fill sample.csv -o out.csv", 12_000),
            ("plan tmc1 -o plan.tex", 0),
            ("plan tmc1 --candidates qm9.smi -o plan.csv", 0),
            ("predict tmc1 methanol", 0),
            ("predict orion-kl --candidates qm9.smi -o out.csv", 0),
            ("explain tmc1 ethanol", 0),
            ("where glycine", 0),
            ("limits HC3N CH3OH --telescope yebes-q --hours 10 --t-ex 9 --line-width 0.6", 0),
            ("check tmc1", 0),
            ("check table.csv", 8000),
        ]
    ],
}


def measure(row, folder):
    env = os.environ | {"TMPDIR": folder} | ({"OMP_NUM_THREADS": "1"} if row.one_core else {})
    command = [sys.executable, "-m", "tests.benchmarks.cases", json.dumps(row.case)]
    runs = []
    while len(runs) < MOST_RUNS and sum(seconds for seconds, _ in runs) < ENOUGH_SECONDS:
        done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{row.label} failed:\n{done.stderr}")
        runs.append(tuple(map(float, done.stdout.split()[-2:])))
    return map(statistics.median, zip(*runs, strict=True))


def main(names):
    compileall.compile_dir(ROOT / "sklearn_astrochem", quiet=1)  # as pip does when it installs
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "qm9.smi").write_text("\n".join(random.Random(0).sample(sorted(set(read_qm9())), 100_000)))
        print(f"{'':54}{'seconds':>9}{'a second':>10}{'speed':>9}{'peak MB':>9}")
        for name in names:
            print(name)
            for group in SECTIONS[name]:
                rates = []
                for row in group:
                    seconds, memory = measure(row, folder)
                    rates.append(row.items / seconds)
                    rate = f"{rates[-1]:.0f}" if row.items > 1 else ""
                    ratio = f"{rates[-1] / rates[0]:.2f}x" if len(group) > 1 else ""
                    print(f"  {row.label:52}{seconds:9.2f}{rate:>10}{ratio:>9}{memory:9.0f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or SECTIONS)
