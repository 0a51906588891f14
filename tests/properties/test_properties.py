import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from sklearn_astrochem import MolecularProperties
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.properties import training
from sklearn_astrochem.properties.estimate import estimate
from sklearn_astrochem.properties.lookup import records_for, shipped_calculations
from sklearn_astrochem.spectra import molecular_properties
from tests.benchmarks import spectra as published
from tests.helpers import C60, ODD, space_smiles


@pytest.mark.parametrize(("find", "dipole", "constants"), [(published.calculated, 0.2, 0.008), (estimate, 0.6, 0.1)])
def test_against_the_census(data_file, find, dipole, constants):
    data_file("census.csv")
    scores = published.census_scores(find)
    assert scores["median dipole error"] <= dipole
    assert scores["median B+C error"] <= constants
    assert 0.55 < scores["dipoles within 1σ"] < 0.8
    assert 0.55 < scores["B+C within 1σ"] < 0.8


def test_learned_isomer_gaps_follow_the_calculated_ones():
    calculated = published.isomer_gaps(records_for)
    assert np.abs(published.isomer_gaps(estimate) - calculated).mean() < 40
    np.testing.assert_allclose(molecular_properties(list(published.ISOMERS))["isomer_gap"], calculated, atol=0.2)


def test_an_estimate_does_not_depend_on_the_other_molecules(tmc1):
    species = read_molecules([*tmc1[0]["smiles"], *ODD]).species
    assert [estimate([one]).tobytes() for one in species] == [record.tobytes() for record in estimate(species)]


def test_nearly_all_of_the_catalogue_is_calculated():
    entries = Catalogue.of().entries
    assert np.mean([one in shipped_calculations() for one in entries]) > 0.95


@pytest.mark.parametrize(
    "smiles",
    ["C", "C#C", "O=C=O", "N#CC#N", "c1ccccc1", "C=C=C", "[C]=C=C=C=[C]", "[Mg]", "N#C/C=C/C#N", "[H][H+][H]", C60],
)
def test_nonpolar(smiles):
    assert molecular_properties([smiles])["dipole"].item() == 0


def test_molecules_seen_by_rotation_are_polar(tmc1):
    others = ["O", "OO", "NN", "[CH2]", "O=S=O", "[Si]=C=[Si]", "COC", "N#C/C=C\\C#N", "C1=CC#CC=C1"]
    assert molecular_properties([*tmc1[0]["smiles"], *others])["dipole"].min() > 0.05


def test_shapes_and_spins():
    table = molecular_properties(["[C]#CC#C", "[C]#CC#CC#C", "[C]#CC#CC#N", "S=O", "[C]=C=S", "[CH]C#N", "[C]=C=C=S"])
    assert np.isinf(table["A"]).all()
    assert table["multiplicity"].tolist() == [2, 2, 2, 3, 3, 3, 1]


def test_isotopologues():
    table = molecular_properties(
        ["[C]=O", "[13C]=O", "[2H]C#C", "[2H]C#C[2H]", "[2H][H+][H]", "CCCCCC#N", "CCCCCC#[15N]"]
    )
    assert table["B"][1] / table["B"][0] == pytest.approx((12 / 28) / (13.003 / 29), rel=1e-3)
    assert 0.003 < table["dipole"][2] < 0.03
    assert table["dipole"][3] == 0
    assert table["dipole"][4] > 0.4  # An ion's dipole is about its centre of mass.
    assert 0.95 < table["B"][6] / table["B"][5] < 1


def test_supplied_values_come_first():
    supplied = pd.DataFrame(
        {"smiles": ["N#CC#C", "CCO"], "mu_a": [9, np.nan], "A": [np.nan, 9e3], "B": [np.nan, 8e3], "C": [np.nan, 7e3]}
    )
    table, plain = (molecular_properties(["C#CC#N", "OCC", "CCCCCS", "CO"], supplied=own) for own in (supplied, None))
    assert table["origin"].tolist() == ["supplied", "supplied", "learned", "measured"]
    assert (table["dipole"][0], table["B"][0], table["B"][1]) == (9, plain["B"][0], 8e3)
    for change, message in [
        ({"B": 1e5}, "A ≥ B ≥ C"),
        ({"A": [np.nan, np.inf]}, "B alone"),
        ({"mu": 1}, "not..'mu'"),
        ({"smiles": "CCO"}, "twice"),
    ]:
        with pytest.raises(ValueError, match=message):
            molecular_properties(["CO"], supplied=supplied.assign(**change))


@settings(max_examples=60)
@given(space_smiles)
def test_any_molecule_gets_finite_features_whatever_its_company(smiles):
    alone = estimate(read_molecules([smiles]).species)
    together = estimate(read_molecules([smiles, *ODD, "CCS", "NCCS"]).species)
    assert together["energy"][0] == pytest.approx(alone["energy"][0], abs=0.1)
    assert alone["A"] >= alone["B"] >= alone["C"] > 0
    assert np.isfinite(MolecularProperties().fit_transform([smiles])).all()


def test_calculating_on_request(tmp_path):
    first = molecular_properties(["FCl", "F[37Cl]", "CO"], compute=True, cache=tmp_path)
    assert set(first["origin"]) == {"B3LYP/def2-SVPD", "measured"}
    assert 0.5 < first["dipole"][0] < 1.5
    assert first["B"][1] < first["B"][0]
    (kept,) = tmp_path.iterdir()
    written = kept.stat().st_mtime_ns
    assert MolecularProperties(compute=True, cache=tmp_path).fit_transform(["ClF"])[0, 3] == first["dipole"][0]
    assert kept.stat().st_mtime_ns == written
    kept.write_bytes(b"")
    assert molecular_properties(["FCl"], compute=True, cache=tmp_path)["dipole"][0] == pytest.approx(
        first["dipole"][0], abs=1e-3
    )
    with pytest.raises(ValueError, match=r"row 0: .*is not one molecule"):
        molecular_properties(["C.O"], compute=True, cache=tmp_path)
    with pytest.raises(ValueError, match=r"row 0: .*does not converge"):
        molecular_properties(["[C+]=CN"], compute=True, cache=tmp_path)


def test_training_learns():
    calculations = list(shipped_calculations().values())[::2]
    species = read_molecules([one.smiles for one in calculations]).per_row()
    records = records_for(species)
    data = training.Examples(species, records, np.arange(len(species)) % 3).take(np.isfinite(records["B"]))
    misses = [
        np.abs(estimate(data.species, training.train(data, [], steps))["energy"] - data.records["energy"]).mean()
        for steps in (4, 120)
    ]
    assert misses[1] < 0.8 * misses[0]


def test_observed_conformers_shapes_and_states(data_file):
    table = molecular_properties(["CCO", "OC(=O)O", "N=CC#N", "[Na]C#N", "[K]C#N", "[C]#CC#C", "[C]#CC#CC#N"])
    census = pd.read_csv(data_file("census.csv")).set_index("formula")[["mu_a", "mu_b"]].fillna(0)
    census = census.loc[["CH3CH2OH", "HOCOOH", "HNCHCN", "NaCN", "KCN", "C4H", "C5N"]]
    np.testing.assert_allclose(table["dipole"], np.hypot(census["mu_a"], census["mu_b"]), rtol=0.1)
    assert np.isfinite(table["A"]).tolist() == [True] * 5 + [False] * 2
    # The census has the anti form of vinyl alcohol, with twice the dipole of the syn form that TMC-1 holds.
    assert molecular_properties(["C=CO"])["dipole"].item() < 1.2


def test_an_estimated_symmetric_top_has_its_dipole_along_its_axis():
    table = molecular_properties(["C" + "C#C" * 6 + "C#N", "C" + "C#C" * 7])
    assert (table["origin"] == "learned").all()
    assert not table[["mu_b", "mu_c"]].to_numpy().any()
