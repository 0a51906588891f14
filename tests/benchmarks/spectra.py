"""Properties and lines against published values: ``python -m tests.benchmarks.spectra``."""

import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from sklearn_astrochem import resolve_labels
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.properties.census import log_ratios
from sklearn_astrochem.properties.correction import fit_correction
from sklearn_astrochem.properties.estimate import estimate
from sklearn_astrochem.properties.lookup import CENSUS_PATH, corrected_record, records_for, shipped_calculations
from sklearn_astrochem.properties.record import total_dipole
from sklearn_astrochem.spectra import Observation, line_list, read_cat, rotor
from sklearn_astrochem.spectra.brightness import bright_lines
from sklearn_astrochem.spectra.spin import weight_table
from tests.catalogue.test_other_lists import census_entries
from tests.helpers import best_in_band

FILES = {
    "c017506_NH3": "N", "c025501_CCH_v_0": "[C]#C", "c028504_HCNH+": "C#[NH+]", "c031503_H2C-13-O": "[13CH2]=O",
    "c044505_SiO": "O=[Si]", "c046010_NS": "[N]=S", "c051501_HC3N_v_0": "C#CC#N", "c060503_OCS_v_0": "O=C=S",
    "c064502_SO2_v_0": "O=S=O", "gotham_benzonitrile": "N#Cc1ccccc1", "gotham_cyclopentadiene": "C1C=CC=C1",
    "gotham_furan": "c1ccoc1", "gotham_hc5n_hfs": "C#CC#CC#N", "gotham_hc7n": "C#CC#CC#CC#N",
    "gotham_propargylcyanide": "C#CCC#N", "labspecdb_C3S": "[C]=C=C=S", "spcatsuite_ch3cn_MeCN": "CC#N",
}  # fmt: skip
# Each isomer, and the most stable one of its formula.
ISOMERS = {
    "[C-]#[NH+]": "C#N",
    "C[N+]#[C-]": "CC#N",
    "C=CO": "CC=O",
    "C1CO1": "CC=O",
    "COC=O": "CC(=O)O",
    "OCC=O": "CC(=O)O",
}


def data(name):
    return Path(os.environ["SKLEARN_ASTROCHEM_DATA"], name)


def census():
    """The census, and each row's species."""
    table = pd.read_csv(data("census.csv"), keep_default_na=False).query("year != ''")
    numbers = table[["A", "B", "C", "mu_a", "mu_b", "mu_c"]].apply(pd.to_numeric, errors="coerce")
    dipole = np.sqrt((numbers.filter(like="mu") ** 2).sum(axis=1, min_count=1))
    return numbers.assign(dipole=dipole, species=[entry.species for entry in census_entries(table)])


def calculated(species):
    """The shipped calculations without measured values, each corrected by a fit without its tenth of the molecules."""
    known, logs = log_ratios(pd.read_csv(CENSUS_PATH))
    fold, records = {one: at % 10 for at, one in enumerate(dict.fromkeys(species))}, estimate(species)
    for held_out in range(10):
        rows = [row for row, one in enumerate(known) if fold.get(one) != held_out]
        slopes = fit_correction([known[row] for row in rows], logs[rows])
        for row, one in enumerate(species):
            if fold[one] == held_out and one in shipped_calculations():
                records[row] = corrected_record(shipped_calculations()[one], one, slopes)
    return records


def best_line_scores():
    """Each best line against laboratory lists: its peak within a factor of 2, and its frequency within 5 MHz."""
    rows = []
    for row in pd.read_csv(data("best_lines.csv"), keep_default_na=False).itertuples():
        best = Observation((row.band_low, row.band_high), row.t_ex, 1, rms=1).detectability(row.smiles, 10)
        ours, theirs = max(abs(best["peak"]), 1e-7), max(row.peak, 1e-7)
        misses = [abs(float(one) - best["frequency"]) for one in row.frequencies.split()]
        peak = float(0.5 <= ours / theirs <= 2) if max(ours, theirs) > 1e-7 else np.nan
        rows.append((best["origin"], peak, float(min(misses) < 0.005) if misses else np.nan))
    table = pd.DataFrame(rows, columns=["origin", "peaks", "frequencies"])
    return pd.concat([table, table.assign(origin="all")]).groupby("origin").agg(["mean", "count"])


def census_scores(find):
    table = census()
    records = find(list(table["species"]))
    dipole = (total_dipole(records) - table["dipole"]).abs()
    constants = np.log((records["B"] + records["C"]) / (table["B"] + table["C"].fillna(table["B"]))).abs()
    return {
        "median dipole error": dipole.median(),
        "median B+C error": constants.median(),
        "dipoles within 1σ": (dipole <= records["dipole_error"])[dipole.notna()].mean(),
        "B+C within 1σ": (constants <= records["constants_error"])[constants.notna()].mean(),
    }


def isomer_gaps(find):
    return (
        find(read_molecules(list(ISOMERS)).per_row())["energy"]
        - find(read_molecules(list(ISOMERS.values())).per_row())["energy"]
    )


def cdms_partitions():
    """CDMS's table of log10 Q, by tag."""
    path = Path(find_spec("astroquery").origin).parent / "linelists/cdms/data/partfunc.cat"
    table = pd.read_csv(path, sep="|", skipinitialspace=True).rename(columns=str.strip).set_index("tag")
    logs = (
        table.filter(like="lg(Q").rename(columns=lambda name: float(name[5:-2])).apply(pd.to_numeric, errors="coerce")
    )
    return table["molecule"].str.strip(), logs


def partition_ratios():
    """Ours over CDMS's, for catalogued closed shells in the ground state, with the nearest spin factor taken out."""
    labels, logs = cdms_partitions()
    temperatures = [9.375, 18.75, 37.5, 75, 150]
    found = resolve_labels(labels, errors="nan").query(
        "origin in ('catalogue', 'isotopologue') and vibrational_state == 0 and part == ''"
    )
    found = found[logs.loc[found.index, temperatures].notna().all(axis=1).to_numpy()]
    records = records_for(read_molecules(found).per_row())
    chosen = (records["multiplicity"] == 1) & np.isfinite(records["C"])
    ours = [
        rotor.partition_function(tuple(record[["A", "B", "C"]].tolist()), weight_table(record), np.array(temperatures))
        for record in records[chosen]
    ]
    ratios = 10 ** logs.loc[found.index[chosen], temperatures] / np.array(ours)
    species = read_molecules(found[chosen]).per_row()
    factors = [spin_factor(*case) for case in zip(ratios[18.75], species, records[chosen], strict=True)]
    return (1 / ratios.div(factors, axis=0)).set_axis(labels[ratios.index])


def spin_factor(ratio, species, record):
    """The convention nearest to a ratio: a power of 2, a 3 for each 14N or D, and perhaps spin weights scaled to 1."""
    triplets = species.atoms["N", 0] + species.atoms["H", 2]
    scales = {1, max(record["symmetric_weight"], record["other_weight"])}
    options = [
        2.0**twos * 3**threes / scale for twos in range(-2, 7) for threes in range(triplets + 1) for scale in scales
    ]
    return min(options, key=lambda option: abs(np.log(ratio / option)))


def peak_ratios():
    """The rigid rotor's best peak, where it has frequencies, over that of each file, within the file's own range."""
    rows = {}
    for name, smiles in FILES.items():
        lines = read_cat(data(f"cat/{name}.cat"))
        computed = line_list(smiles, laboratory=False)
        band = (1, min(lines["frequency"].max(), 1000))
        for t_ex, width in [(10, 0.5), (150, 3)]:
            observation = Observation(band, t_ex, width, rms=1)
            if computed["frequency"].notna().all():
                peaks = [observation.detectability(one, 9)["peak"] for one in (computed, lines)]
                rows[name, t_ex] = peaks[0] / peaks[1]
    return pd.Series(rows).unstack()


def screen_ratios(smiles):
    """The quick best line's peak over that of the full list."""
    rows, species = {}, read_molecules(smiles).per_row()
    for band, t_ex, width in [((31, 50), 9, 0.6), ((72, 116), 9, 0.6), ((84, 116), 150, 3), ((211, 275), 150, 3)]:
        observation = Observation(band, t_ex, width, rms=1)
        lines = bright_lines(species, observation)
        best = best_in_band(lines, observation)
        depth, frequency = lines.depth[best], lines.frequency[best]
        listed = np.array([observation.detectability(one, 9)["peak"] for one in smiles])
        rows[f"{band} GHz, {t_ex} K"] = (
            pd.Series(1e9 * depth * observation.contrast(frequency), smiles)[listed > 0] / listed[listed > 0]
        )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(pd.DataFrame({"calculated": census_scores(calculated), "learned": census_scores(estimate)}).round(3))
    print(pd.DataFrame({"shipped": isomer_gaps(records_for), "learned": isomer_gaps(estimate)}, list(ISOMERS)).round())
    print(best_line_scores().round(3))
    ratios = partition_ratios()
    print(
        f"Partition functions within 15%, of {len(ratios)} species:",
        ratios.sub(1).abs().le(0.15).mean().round(3).to_dict(),
    )
    peaks = peak_ratios()
    print(peaks.round(2), "within a factor of 2:", np.log2(peaks).abs().le(1).mean(axis=None).round(3))
    sample = [entry.smiles for entry in Catalogue.of().entries.values() if entry.species.size <= 8][::5]
    quick = np.log2(screen_ratios(sample).clip(1e-9)).abs()
    print(
        "Quick best lines within a factor of 2 of the listed ones:",
        (quick.le(1).sum() / quick.count()).round(2).to_dict(),
    )
