import warnings

import numpy as np
import pytest
from astropy import constants, units

from sklearn_astrochem.spectra import PRESETS, Observation, line_list, partition_function
from tests.benchmarks import spectra as published

SURVEY = {"band": (31, 50), "t_ex": 9, "line_width": 0.6}
HC5N = "C#CC#CC#N"


def pyspeckit_model(lines, observation, log_column_density, frequency):
    with warnings.catch_warnings(action="ignore"):
        from pyspeckit.spectrum.models.lte_molecule import generate_model

    return generate_model(
        frequency * units.GHz,
        0,
        observation.line_width / np.sqrt(8 * np.log(2)),
        observation.t_ex,
        10**log_column_density,
        lines["frequency"].to_numpy() * units.GHz,
        np.log10(lines["einstein_a"].to_numpy()),
        lines["g_upper"].to_numpy(),
        lines["e_upper"].to_numpy() * constants.k_B.cgs.value,
        lambda temperature: partition_function(lines, temperature),
    )


@pytest.mark.parametrize("log_column_density", [12, 16])
def test_equals_pyspeckit(log_column_density):
    observation = Observation((90, 93), 40, 3, rms=1)
    lines = line_list("CCC#N", observation.band, max_energy=100)
    ours = observation.spectrum(lines, log_column_density)
    theirs = pyspeckit_model(lines, observation, log_column_density, ours["frequency"].to_numpy())
    np.testing.assert_allclose(ours["brightness"], theirs, rtol=0.01, atol=1e-5 * theirs.max())
    assert observation.lines(lines, log_column_density)["peak"].max() == pytest.approx(theirs.max(), rel=0.05)


def test_the_limit_and_the_hours_reach_the_threshold():
    observation = Observation(**SURVEY, t_sys=70, hours=10)
    found = observation.detectability(HC5N, 10)
    assert observation.detectability(HC5N, found["detection_limit"])["snr"] == pytest.approx(3)
    assert Observation(**SURVEY, t_sys=70, hours=found["hours"]).detectability(HC5N, 10)["snr"] == pytest.approx(3)
    assert found["stacked_snr"] == pytest.approx(np.hypot.reduce(observation.lines(HC5N, 10)["snr"]))
    assert found["origin"] == "laboratory"


def test_saturation_dilution_and_no_lines():
    filled, small = Observation(**SURVEY, rms=1), Observation(**SURVEY, rms=1, source_size=10, beam_size=30)
    assert filled.detectability(HC5N, 18)["peak"] == pytest.approx(9 - 2.73, abs=0.1)
    assert small.detectability(HC5N, 12)["peak"] == pytest.approx(filled.detectability(HC5N, 12)["peak"] / 10)
    assert small.detectability(HC5N, 12)["detection_limit"] == np.inf
    assert filled.detectability("[CH+]", 15)[["snr", "detection_limit"]].tolist() == [0, np.inf]


def test_quantities():
    given = Observation(
        [31e3, 50e3] * units.MHz, 9 * units.K, 600 * units.m / units.s, rms=2 * units.mK, hours=30 * units.min
    )
    assert given == Observation(**SURVEY, rms=0.002, hours=0.5)


@pytest.mark.parametrize("name", PRESETS)
def test_presets_have_plausible_noise(name):
    observation = Observation.preset(name, t_ex=50, line_width=1, hours=1)
    assert 1e-3 < np.median(observation.noise(np.linspace(*observation.band))) < 2
    assert Observation.preset(name.upper(), t_ex=50, line_width=1, rms=0.1).noise(90) == 0.1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"t_ex": -9}, "t_ex must be a number above 0"),
        ({"t_ex": np.nan}, "t_ex"),
        ({"t_ex": 9 * units.m}, "convertible to K"),
        ({"band": (50, 31)}, "lowest frequency to its highest"),
        ({"band": (31e9, 50e9)}, "GHz"),
        ({"band": 31}, "two frequencies"),
        ({"rms": None}, "either rms"),
        ({"t_sys": 70}, "either rms"),
        ({"source_size": 5}, "needs beam_size"),
        ({"efficiency": 1.2}, "up to 1"),
        ({"rms": "2mJy/beam"}, "needs beam_size"),
        ({"rms": "0.1"}, "with its unit"),
        ({"receiver": "gbt-ka"}, "receives 26–39.5 GHz"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(ValueError, match=message):
        Observation(**SURVEY | {"rms": 1} | change)


def test_a_linear_column_is_refused():
    with pytest.raises(ValueError, match="log10"):
        Observation(**SURVEY, rms=1).lines(HC5N, 1e12)


def test_the_quick_best_line_is_that_of_the_full_list():
    smiles = [HC5N, "[C]#CC#C", "C=O", "O", "CC#N", "C=C=C=[C]", "CC=O", "COC", "O=S=O", "[C]1C=C1", "c1ccoc1", "S=O"]
    ratios = np.log2(published.screen_ratios(smiles).stack().dropna().clip(1e-9)).abs()
    assert ratios.median() < 0.15
    assert (ratios < 1).mean() > 0.85


@pytest.mark.parametrize(("frequency", "published"), [(32, 0.08e-3), (49.5, 0.2e-3)])
def test_yebes_reaches_the_noise_of_quijote(frequency, published):
    observation = Observation.preset("yebes-q", t_ex=9, line_width=38e-6 / frequency * 299_792, hours=1202)
    assert observation.noise(frequency) * observation.efficiency_at(frequency) == pytest.approx(published, rel=0.2)


def test_the_atmosphere_closes_its_windows():
    anywhere = Observation((18, 200), 9, 0.6, receiver="any dish", hours=1)
    assert (anywhere.noise([54, 60, 65, 118.75, 183.3]) > 10 * anywhere.noise(90)).all()


def test_an_arrays_noise_follows_its_beam():
    wide, narrow = (Observation.preset("alma-6", t_ex=99, line_width=1, hours=1, beam_size=size) for size in (1, 0.2))
    assert narrow.noise(230) == pytest.approx(25 * wide.noise(230))
    beam = np.pi * (0.2 * units.arcsec) ** 2 / (4 * np.log(2))
    expected = (2 * units.mJy / beam).to_value("K", units.brightness_temperature(230 * units.GHz))
    for rms in ("2mJy/beam", "0.002 Jy beam-1", 2 * units.mJy / units.beam):
        assert Observation((211, 275), 99, 1, rms=rms, beam_size=0.2).noise(230) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "band", "tunings"),
    [
        ("yebes-q", (31, 50), 1),
        ("gbt-k", (18, 27.5), 6),
        ("iram-3mm", [(80, 88), (96, 104)], 1),
        ("alma-6", (211, 275), 9),
        ("alma-6", [(212, 213), (270, 271)], 2),
    ],
)
def test_tunings_share_the_time(name, band, tunings):
    whole = Observation.preset(name, t_ex=9, line_width=1, hours=1, band=band)
    low = whole.band[0]
    one = Observation.preset(name, t_ex=9, line_width=1, hours=1, band=(low, low + 1))
    assert (whole.n_tunings, whole.noise(low)) == (tunings, pytest.approx(one.noise(low) * tunings**0.5))
