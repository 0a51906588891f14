import numpy as np
import pandas as pd
import pytest
from astropy import units
from hypothesis import given, settings
from hypothesis import strategies as st

from sklearn_astrochem.spectra import line_list, partition_function, read_cat, rotor
from sklearn_astrochem.spectra.tags import tagged
from tests.benchmarks import spectra as published

# Each file's molecule, and the census formula that gives its measured constants.
MEASURED = {
    "c051501_HC3N_v_0": "HC3N", "c060503_OCS_v_0": "OCS", "c064502_SO2_v_0": "SO2", "c028504_HCNH+": "HCNH+",
    "gotham_benzonitrile": "C6H5CN", "gotham_cyclopentadiene": "C5H6", "gotham_propargylcyanide": "HCCCH2CN",
    "gotham_hc7n": "HC7N", "labspecdb_C3S": "C3S", "spcatsuite_ch3cn_MeCN": "CH3CN",
}  # fmt: skip


@pytest.fixture
def cat(data_file):
    return lambda name, **options: read_cat(data_file(f"cat/{name}.cat"), **options)


@pytest.mark.parametrize(("name", "formula"), MEASURED.items())
def test_measured_constants_give_the_files_lines(cat, data_file, name, formula):
    census = pd.read_csv(data_file("census.csv")).set_index("formula")
    supplied = census.loc[[formula], ["A", "B", "C", "mu_a", "mu_b"]].assign(smiles=published.FILES[name])
    ours, theirs = line_list(published.FILES[name], max_energy=60, supplied=supplied), cat(name)
    count = len(ours["upper"][0].split())
    # Hyperfine components of one upper state add up to the whole line's Einstein A.
    theirs = theirs.drop_duplicates(["upper", "lower"]).assign(state=theirs["upper"])
    for level in ("upper", "lower"):
        theirs[level] = theirs[level].str.replace("-", "").str.split().str[:count].str.join(" ")
    theirs = theirs.groupby(["upper", "lower", "state"]).agg({"frequency": "mean", "einstein_a": "sum"})
    both = ours.merge(
        theirs.groupby(["upper", "lower"]).agg({"frequency": "median", "einstein_a": "max"}), on=["upper", "lower"]
    )
    both = both[(both["upper"].str.split().str[0].astype(int) <= 6) & (both["frequency_y"] > 5)].nlargest(
        15, "einstein_a_y"
    )
    # The file of cyclopentadiene mislabels a few levels, which pairs them with the wrong lines.
    paired = np.isclose(both["frequency_x"], both["frequency_y"], rtol=0.2)
    assert paired.mean() >= 0.8
    both = both[paired]
    assert len(both) >= 2
    np.testing.assert_allclose(both["frequency_x"], both["frequency_y"], rtol=2e-3)
    # The census rounds dipoles to as few as one digit, so the ratios of lines are what can be held to 2%.
    ratios, dipole = both["einstein_a_x"] / both["einstein_a_y"], supplied[["mu_a", "mu_b"]].max(axis=None)
    np.testing.assert_allclose(ratios, ratios.median(), rtol=0.02)
    assert abs(ratios.median() - 1) < 0.02 + 0.1 / dipole


def test_the_dipole_of_an_int_file_gives_its_einstein_a(cat, data_file):
    dipole = float(data_file("cat/spcatsuite_ch3cn_MeCN.int").read_text().split()[-1])
    first = cat("spcatsuite_ch3cn_MeCN").iloc[0]
    supplied = pd.DataFrame(
        {"smiles": ["CC#N"], "mu_a": dipole, "A": 1e5, "B": 500 * first.frequency, "C": 500 * first.frequency}
    )
    assert line_list("CC#N", max_energy=2, supplied=supplied)["einstein_a"][0] == pytest.approx(
        first.einstein_a, rel=2e-3
    )


@settings(max_examples=25)
@given(st.lists(st.floats(1e3, 1e5), min_size=3, max_size=3, unique=True), st.integers(0, 2))
def test_line_strengths_obey_their_sum_rule(constants, axis):
    abc = tuple(sorted(constants, reverse=True))
    upper, lower, strength = rotor.transitions(abc, tuple(np.eye(3)[axis]), 50 * abc[0])
    for j, ka, kc in [(0, 0, 0), (2, 1, 1), (3, 2, 2), (4, 4, 0)]:
        touches = [(side.j == j) & (side.ka == ka) & (side.kc == kc) for side in (upper, lower)]
        assert strength[touches[0] | touches[1]].sum() == pytest.approx(2 * j + 1, rel=1e-4)


@pytest.mark.parametrize(
    ("smiles", "degeneracies"),
    [
        ("C=O", {"2 0 2": 5, "2 1 1": 15}),
        ("[2H]C([2H])=O", {"2 0 2": 10, "2 1 1": 5}),
        ("[2H]C=O", {"2 0 2": 5, "2 1 1": 5}),
        ("[CH2]C#N", {"2 0 2": 15, "2 1 1": 5}),
        ("O=S=O", {"2 1 1": 5, "2 1 2": 0}),
        ("CC#N", {"4 0": 18, "4 1": 18, "4 3": 36}),
        ("N#Cc1ccccc1", {"2 0 2": 25, "2 1 1": 15}),
    ],
)
def test_spin_weights(smiles, degeneracies):
    found = line_list(smiles, max_energy=80, laboratory=False).groupby("upper")["g_upper"].first()
    assert {level: found.get(level, 0) for level in degeneracies} == degeneracies


def test_radicals_split_and_nonpolar_molecules_have_no_lines():
    assert line_list("[C]#C", (80, 95), laboratory=False)["peak_share"].tolist() == [0.25]
    assert line_list("O=C=O").empty
    assert line_list("[C]").empty


def test_partition_functions_match_cdms():
    ratios = published.partition_ratios()
    assert len(ratios) > 500
    assert ratios.sub(1).abs().le(0.15).mean(axis=None) >= 0.88


def test_partition_function_at_any_temperature():
    lines = line_list("CC=O", max_energy=10, laboratory=False)
    values = partition_function(lines, [0.1, 100, 400, 40_000] * units.K)
    np.testing.assert_allclose([values[0], values[2] / values[1], values[3] / values[2]], [1, 8, 1000], rtol=0.3)
    assert values[2] / values[1] == pytest.approx(8, rel=0.01)


def test_peaks_from_the_structure_alone(data_file):
    data_file("cat/gotham_furan.cat")
    assert np.log2(published.peak_ratios()).abs().le(1).mean(axis=None) >= 0.8


def test_letters_and_touching_columns(cat):
    lines = cat("c064502_SO2_v_0")
    assert lines.query("upper == '65 12 54'")["g_upper"].iloc[0] == 131
    assert cat("c051501_HC3N_v_0").set_index("upper")["g_upper"]["100"] == 201
    assert set(lines["origin"]) == {"laboratory"}


@pytest.mark.parametrize("name", ["c051501_HC3N_v_0", "c031503_H2C-13-O", "c025501_CCH_v_0"])
def test_a_file_cut_at_some_frequency_gives_the_same_lines(cat, data_file, tmp_path, name):
    kept = [line for line in data_file(f"cat/{name}.cat").read_text().splitlines() if float(line[:13]) < 400_000]
    (tmp_path / "cut.cat").write_text("\r\n".join(kept) + "\r\n\r\n")
    cut, whole = read_cat(tmp_path / "cut.cat"), cat(name, band=(0, 400))
    np.testing.assert_allclose(cut["einstein_a"], whole["einstein_a"], rtol=0.01)
    assert partition_function(cut, 20) == pytest.approx(partition_function(whole, 20), rel=0.01)


def test_a_given_partition_function_comes_first(cat):
    own, given = cat("gotham_hc7n"), cat("gotham_hc7n", partition={300: 600, 30: 60})
    assert partition_function(given, 150) == pytest.approx(300)
    np.testing.assert_allclose(given["einstein_a"] / own["einstein_a"], 600 / partition_function(own, 300))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-22], "row 99.*cut short"),
        (lambda text: text[:120], "row 2.*cut short"),
        (lambda text: "<html>Not found</html>", "row 1.*not in the format"),
        (lambda text: "", "no lines"),
        (lambda text: text[:81], "too few low levels"),
        (lambda text: text + text[:81].replace("60503", "61502"), "another species"),
    ],
)
def test_damaged_files(data_file, tmp_path, damage, message):
    (tmp_path / "bad.cat").write_text(
        damage(
            data_file("cat/c060503_OCS_v_0.cat").read_text().rstrip() + "\n"
            if "another" in message
            else data_file("cat/c060503_OCS_v_0.cat").read_text().rstrip()
        )
    )
    with pytest.raises(ValueError, match=message):
        read_cat(tmp_path / "bad.cat")


@given(st.floats(1.001, 50), st.floats(0.3, 1))
@settings(max_examples=25)
def test_levels_have_the_same_labels_with_and_without_their_lines(a, c):
    abc = 1e4 * a, 1e4, 1e4 * c
    energy_of = {tuple(level[:3]): level[3] for level in zip(*rotor.levels_up_to(abc, 14), strict=True)}
    for levels in rotor.transitions(abc, (1, 1, 1), 4e5)[:2]:
        np.testing.assert_allclose([energy_of[key] for key in zip(*levels[:3], strict=True)], levels.energy, atol=1e-3)


def write_cat(path, data_file, name, change):
    """Copy a published file with each log intensity changed, as a function of frequency and lower energy in K."""
    lines = []
    for line in data_file(f"cat/{name}.cat").read_text().splitlines():
        intensity = float(line[21:29]) + change(float(line[:13]) / rotor.KELVIN, 1.4388 * float(line[31:41]))
        lines += [f"{line[:21]}{intensity:8.4f}{line[29:]}"] if intensity > -12 else []
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("name", ["c060503_OCS_v_0", "gotham_hc7n", "c064502_SO2_v_0"])
def test_a_list_made_at_10_kelvin(cat, data_file, tmp_path, name):
    right = cat(name)
    at_10, at_300 = partition_function(right, [10, 300])

    def cooled(step, energy):
        populations = np.expm1(-step / 10) / np.expm1(-step / 300) * at_300 / at_10
        return np.log10(populations) - energy * (1 / 10 - 1 / 300) / np.log(10)

    path = write_cat(tmp_path / f"{name}.cat", data_file, name, cooled)
    with pytest.raises(ValueError, match=r"as at about (9\.\d|10|11) K"):
        read_cat(path)
    path.with_suffix(".int").write_text(f"title\n0 1 {at_10} 0 99 -9 -9 999 10\n")
    both = read_cat(path).merge(right, on=["upper", "lower"])
    np.testing.assert_allclose(both["einstein_a_x"], both["einstein_a_y"], rtol=0.01)


def test_an_absurd_dipole_is_refused(data_file, tmp_path):
    path = write_cat(tmp_path / "bright.cat", data_file, "gotham_hc7n", lambda *_: 2 * np.log10(61 / 4.8))
    with pytest.raises(ValueError, match="dipole of about 6"):
        read_cat(path)


def test_a_qpart_file_is_honoured(cat, data_file, tmp_path):
    path = write_cat(tmp_path / "hc7n.cat", data_file, "gotham_hc7n", lambda *_: 0)
    path.with_suffix(".qpart").write_text("# form : interpolation\n30 60\n\n300\t600\n")
    pd.testing.assert_series_equal(read_cat(path)["einstein_a"], cat("gotham_hc7n", partition=600)["einstein_a"])
    assert partition_function(read_cat(path), 150) == pytest.approx(300)
    path.with_suffix(".qpart").write_text("# form : power\n1 2 3\n")
    with pytest.raises(ValueError, match=r"Line 1 of hc7n\.qpart"):
        read_cat(path)


@pytest.mark.parametrize("tag", ["46010", "99999"])
@pytest.mark.parametrize("top", [400_000, np.inf])
def test_a_pi_state_gets_its_catalogues_partition_function(data_file, tmp_path, tag, top):
    text = data_file("cat/c046010_NS.cat").read_text().replace("46010", tag)
    (tmp_path / "NS.cat").write_text("\n".join(line for line in text.splitlines() if float(line[:13]) < top))
    listed = tagged()[46010]
    found = partition_function(read_cat(tmp_path / "NS.cat"), listed.temperatures[:3])
    np.testing.assert_allclose(found, listed.partition[:3], rtol=0.05)
