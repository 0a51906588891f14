import functools
import hashlib
import http.server
import threading

import pytest

from sklearn_astrochem.datasets import (
    check_inventory,
    fetch_orion_kl,
    limits_of,
    load_tmc1,
    loaders,
    make_inventory,
    values_of,
)

MADE_UP = b"Environment,Molecule,SMILES,T_rot,N_tot,v_lsr,dv,Isotopologue,Excited State\nA,CH4,C,9,1e12,1,2,0,0\n"


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The path of a file that a loopback server offers in place of the published one."""
    (tmp_path / "site").mkdir()
    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=tmp_path / "site"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(loaders, "ORION_KL_URL", f"http://127.0.0.1:{server.server_port}/table.csv")
    monkeypatch.setattr(loaders, "ORION_KL_SHA256", hashlib.sha256(MADE_UP).hexdigest())
    yield tmp_path / "site/table.csv"
    server.shutdown()
    server.server_close()


def test_downloads_once(served, tmp_path, monkeypatch):
    monkeypatch.setenv("SKLEARN_ASTROCHEM_DATA", str(tmp_path / "new/cache"))
    served.write_bytes(MADE_UP)
    assert fetch_orion_kl().target.tolist() == [12]
    served.unlink()
    assert fetch_orion_kl().target.tolist() == [12]


@pytest.mark.parametrize("content", [None, b"something else"])
def test_a_failed_download_says_what_to_do(served, tmp_path, content):
    if content:
        served.write_bytes(content)
    with pytest.raises(OSError, match=r"Download http.* and save it as .*cache"):
        fetch_orion_kl(data_home=tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())


def test_a_changed_file_is_neither_used_nor_replaced(served, tmp_path):
    served.write_bytes(MADE_UP)
    (tmp_path / loaders.ORION_KL_FILE).write_text("my edits")
    with pytest.raises(OSError, match="hash differs"):
        fetch_orion_kl(data_home=tmp_path)
    assert (tmp_path / loaders.ORION_KL_FILE).read_text() == "my edits"


def test_orion_kl_corrections(orion_file):
    mended, printed = (fetch_orion_kl(data_home=orion_file.parent, corrected=flag) for flag in (True, False))
    assert (len(mended.frame), mended.data["environment"].nunique()) == (172, 5)
    assert (mended.data["smiles"] != printed.data["smiles"]).sum() == 4
    assert check_inventory(printed)["problem"].tolist() == ["mismatch"] * 4
    assert check_inventory(mended).empty
    assert mended.data.query("species == 'HDO'")["isotopologue"].all()


def test_tmc1_is_clean_and_credited():
    dataset = load_tmc1()
    assert check_inventory(dataset).empty
    assert "A model transcribed" in dataset.DESCR
    assert "CC BY 4.0" in dataset.DESCR


@pytest.mark.parametrize(("options", "rows"), [({}, 183), ({"limits": True}, 192), ({"edition": 2021}, 78)])
def test_tmc1_editions(options, rows):
    X, y = load_tmc1(**options, return_X_y=True)
    assert (len(X), y.dtype == object, "C4O" in set(X["species"])) == (rows, "limits" in options, "limits" in options)


def test_lee_table_as_printed(data_file):
    findings = check_inventory(data_file("tmc1_lee2021_as_printed.csv"))
    wrong = findings[findings["problem"].isin(["mismatch", "invalid structure"])]
    assert sorted(wrong["species"]) == ["C4O", "CNCN", "H2C3O", "HC2O", "HC4O", "HC5O", "HC7O", "HCCN", "HCNO"]


def test_synthetic_inventory():
    options = {"n_sources": 2, "n_environments": 2, "limit_fraction": 0.3, "noise": (0.05, 0.3), "random_state": 1}
    dataset = make_inventory(200, **options)
    assert dataset.frame.equals(make_inventory(200, **options).frame)
    limited = limits_of(dataset.target) == "upper"
    assert 0.25 < limited.mean() < 0.35
    assert (values_of(dataset.target) - dataset.truth)[limited].mean() > 0.3
    assert (
        0.9
        < ((values_of(dataset.target) - dataset.truth) / dataset.data["log_column_density_error"])[~limited].std()
        < 1.1
    )
