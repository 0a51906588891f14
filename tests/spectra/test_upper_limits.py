import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from astropy import constants, units

from sklearn_astrochem import upper_limits
from sklearn_astrochem.cli import main
from sklearn_astrochem.datasets import limits_of, read_inventory, values_of
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.planning import write_limits
from sklearn_astrochem.spectra import Observation
from tests.helpers import skip_or_fail

SURVEY = Observation((31, 50), 9, 0.6, rms=1e-4)


@pytest.mark.parametrize(("size", "dust"), [(None, 0), (10, 0), (10, 0.7)])
def test_a_limit_by_hand(size, dust):
    """OCS, J = 4-3, by equation 80 of Mangum & Shirley 2015, from a rigid rotor with the supplied B and dipole."""
    b, dipole, t_ex, rms = 6081.5 * units.MHz, 0.7 * units.D, 9 * units.K, 0.1 * units.mK
    step, j = (constants.h * 8 * b / constants.k_B).to("K"), np.arange(200)
    partition = ((2 * j + 1) * np.exp(-j * (j + 1) * step / 8 / t_ex)).sum()
    contrast = step / np.expm1(step / t_ex) - step / np.expm1(step / (2.73 * units.K))
    filling = 1 if size is None else size**2 / (size**2 + 30**2)
    area = 1.0645 * 3 * rms * 0.6 * units.km / units.s / (contrast * filling * np.exp(-dust))
    per_area = 3 * constants.h * 4 * np.pi * constants.eps0 / (8 * np.pi**3 * dipole**2 * 4)
    column = per_area * partition * np.exp(20 * step / 8 / t_ex) / np.expm1(step / t_ex) * area

    observation = Observation((45, 50), t_ex, 0.6, rms=rms, source_size=size, beam_size=30, dust_optical_depth=dust)
    supplied = pd.DataFrame({"smiles": ["O=C=S"], "B": b.value, "mu_a": dipole.value})
    found = upper_limits(["O=C=S"], observation, supplied=supplied).iloc[0]
    assert found["log_column_density"] == pytest.approx(np.log10(column.to_value("cm-2")), abs=0.005)
    assert (found["transition"], found["partition_function"]) == ("4 -> 3", pytest.approx(partition.value, rel=1e-3))


def test_rows_keep_their_order_and_index():
    molecules = pd.Series(["[C-]#[S+]", "O=C=O", "CCC=S", "[C]=S"], [7, 5, 3, 1])
    limits = upper_limits(molecules, SURVEY)
    assert np.isfinite(limits["log_column_density"]).to_dict() == {7: True, 5: False, 3: True, 1: True}
    assert SURVEY.detectability("CCC=S", limits["log_column_density"][3])["snr"] == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("suffix", ["csv", "ecsv", "tex"])
def test_the_reader_takes_the_file_back_as_limits(tmp_path, suffix):
    molecules = ["[C-]#[S+]", "[13CH3]C#N", "C#CC#C[CH]C#N", "C1CC1C#N", "[C-]#CC#C", "[C]=C=C=C=S", "CC=O", "O=C=O"]
    limits, path = upper_limits(molecules, SURVEY), tmp_path / f"limits.{suffix}"
    with pytest.warns(UserWarning, match="left out: CO2"):
        write_limits(limits, path)
    X, y = read_inventory(path, return_X_y=True)
    assert read_molecules(X).per_row() == read_molecules(molecules[:-1]).per_row()
    assert (set(limits_of(y)), set(X["t_rot"])) == ({"upper"}, {9})
    np.testing.assert_allclose(values_of(y), limits["log_column_density"][:-1], atol=0.003)
    if suffix == "tex":
        if not shutil.which("pdflatex"):
            skip_or_fail("needs pdflatex")
        subprocess.run(["pdflatex", "-halt-on-error", path.name], cwd=tmp_path, capture_output=True, check=True)


def test_the_command_takes_labels_names_and_janskys(capsys):
    options = "--telescope alma-3 --rms 0.8mJy/beam --beam-size 0.6 --source-size 2 --t-ex 200 --line-width 5"
    assert main(["limits", "CS", "methyl formate", "N2", *options.split()]) == 0
    out, err = capsys.readouterr()
    observation = Observation((84, 116), 200, 5, rms=0.8 * units.mJy / units.beam, beam_size=0.6, source_size=2)
    expected = upper_limits(["[C-]#[S+]", "COC=O"], observation)["log_column_density"]
    np.testing.assert_allclose(pd.read_csv(io.StringIO(out))["log_column_density"], expected, atol=1e-4)
    assert "left out: N2" in err
    assert main(["limits", "CS", "--band", "31", "50"]) == 1
    assert "--t-ex" in capsys.readouterr().err
