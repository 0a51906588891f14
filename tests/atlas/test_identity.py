"""What is hidden stays hidden, and what a source is taken for follows from what is declared."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from sklearn_astrochem import ColumnDensityRegressor, plan_search
from sklearn_astrochem.atlas import prior, store
from sklearn_astrochem.atlas.identity import copied_sources
from sklearn_astrochem.catalogue import load_catalogue
from sklearn_astrochem.cli import main
from sklearn_astrochem.datasets import load_atlas, load_tmc1, read_inventory, with_limits
from tests.helpers import query

ASKED = ["O=[Si]", "[Na]Cl", "CC=S", "N#CC#CC=O", "CCO", "C#N"]
CORINO = query("CO", "COC=O", "COC", "CC=O", "CCO"), [19.2, 17.4, 17.3, 16.9, 17.2]


def test_hidden_values_and_records_change_nothing(monkeypatch):
    hide = {"exclude": ["TMC-1", "IRAS 16293 B"], "until": 2020}
    expected, catalogue = load_atlas(**hide), load_catalogue()
    changed = [
        row._replace(log_column_density=5) if row.source in ("TMC-1", "IRAS 16293-2422 B") or row.year > 2020 else row
        for row in store._published()
    ]
    monkeypatch.setattr(store, "_published", lambda: changed)
    # A later detection is as if the molecule had only been sought.
    is_later = (catalogue["year"] > 2020).fillna(False)
    catalogue.loc[is_later, ["year", "seen_in"]] = pd.NA, ""
    assert load_atlas(**hide, catalogue=catalogue) == expected
    assert expected.frame["year"].max() == max(one.year for one in expected.listings) == 2020
    assert not {"CC=S", "N#Cc1cccc2ccccc12"} & {one.smiles for one in expected.listings if one.year}
    with pytest.raises(ValueError, match="sources are"):
        load_atlas(["TMC-2"])


def test_a_model_reads_no_atlas_but_its_own(monkeypatch, tmc1):
    atlas = load_atlas(["TMC-1"], until=2020)
    expected = ColumnDensityRegressor(prior=atlas).fit(*tmc1).predict(ASKED)
    for name in ("_published", "_whole_atlas"):
        monkeypatch.setattr(store, name, None)
    prior.fit_atlas.cache_clear()
    model = ColumnDensityRegressor(prior=atlas).fit(*tmc1)
    np.testing.assert_allclose(model.predict(ASKED), expected)
    assert len(plan_search(model, ASKED))


def test_a_named_sources_own_figures_are_left_out(tmc1):
    atlas, X = load_atlas(), tmc1[0][:10].assign(source="TMC-1")
    rows = tuple(row._replace(log_column_density=9) if row.source == "TMC-1" else row for row in atlas.measurements)
    models = (ColumnDensityRegressor(prior=one) for one in (atlas, replace(atlas, measurements=rows)))
    np.testing.assert_allclose(*(model.fit(X, tmc1[1][:10]).predict(ASKED) for model in models))


def test_spelling_and_noise_move_little():
    X, y = load_tmc1(return_X_y=True)
    named = [ColumnDensityRegressor().fit(X.assign(source=name), y) for name in ("TMC-1", "tmc1", "TMC 1 (CP)")]
    assert {model.kinds_["atlas_source"].item() for model in named} == {"TMC-1"}
    np.testing.assert_allclose(named[0].predict(ASKED), named[2].predict(ASKED))
    noisy = y + np.random.default_rng(0).normal(0, 0.15, len(y))
    exact, moved = (ColumnDensityRegressor().fit(X, values) for values in (y, noisy))
    assert moved.kinds_[["atlas_source", "left_out"]].to_numpy().tolist() == [["", "TMC-1"]]
    asked = load_catalogue()["smiles"]
    assert np.abs(exact.predict(asked) - moved.predict(asked)).max() < 0.4


def test_another_name_rules_a_match_out():
    X, y = load_tmc1(return_X_y=True)
    model = ColumnDensityRegressor().fit(X[:5].assign(source="L1544"), y[:5])
    assert model.kinds_["left_out"].item() == ""
    assert len(plan_search(model, ["N#Cc1ccccc1"])) == 1


def test_what_a_table_omits_is_not_taken_for_absent():
    star = load_atlas().inventory("CW Leo")
    kept = ~star.data["smiles"].isin(["C#N", "C#CC#N"])
    model = ColumnDensityRegressor().fit(star.data[kept], star.target[kept])
    hcn, hc3n, hc7n = model.predict(["C#N", "C#CC#N", "C#CC#CC#CC#N"])
    assert hcn > hc3n > hc7n


def test_the_kind_is_inferred_from_the_level_and_the_temperature():
    assert ColumnDensityRegressor().fit(*CORINO).kinds_["kind"].item().startswith("hot")
    cold, warm = (ColumnDensityRegressor().fit(query("CO", t_rot=t), [15]).kinds_["kind"].item() for t in (6, 200))
    assert warm.startswith("hot")
    assert not cold.startswith("hot")


def test_a_declared_kind_counts_and_may_be_new():
    def fitted(kind):
        return ColumnDensityRegressor().fit(query("C#N", "[C-]#[S+]", kind=kind), [15, 14.5])

    star, core, disk = map(fitted, ["Carbon Star", "hot-core", "disk"])
    assert star.predict(["CO"]) < core.predict(["CO"]) - 1
    assert disk.predict(["CO"], return_std=True)[1] > core.predict(["CO"], return_std=True)[1]
    assert "disk, which the atlas lacks" in plan_search(disk, ["CO"]).attrs["notes"][0]
    with pytest.raises(ValueError, match=r"(?s)one kind.*row 1"):
        fitted(["hot core", "cold core"])


def test_kind_and_size_are_read_from_a_file_or_a_flag(tmp_path, capsys):
    path = tmp_path / "core.csv"
    path.write_text("Species,N (cm-2),Kind,Source size (arcmin)\nCH3OH,1e18,Hot corino,0.01\nCH3CN,1e16,,0.01\n")
    dataset = read_inventory(path)
    known = ColumnDensityRegressor().fit(dataset.data, dataset.target).inventory_
    assert (known.kinds, known.source_sizes.tolist()) == (["Hot corino"], [0.6])
    assert main(["predict", str(path), "ethanol", "--kind", "dark cloud"]) == 0
    assert "Kind of source: cold core." in capsys.readouterr().err


def test_an_upper_limit_is_no_detection():
    unknown = "N#CC#CC#CC#CC=O"
    atlas = load_atlas().with_source("Mine", query("CO", unknown), with_limits([15, 12], ["", "<"]), kind="cold core")
    record, (species,) = store.record_of(atlas), store.read_molecules([unknown]).species
    assert not record.seen_in(species)
    assert species not in atlas.detected_in("Mine")
    model = ColumnDensityRegressor().fit(query("CO", "CC#N", unknown), with_limits([15, 13, 12], ["", "", "<"]))
    assert plan_search(model, [unknown, "CO"])["smiles"].tolist() == [unknown]


def test_a_cache_that_cannot_be_written_changes_nothing(tmp_path, monkeypatch):
    atlas = load_atlas(until=2012).without_rows(["TMC-1", "IRC+10216"])
    (tmp_path / "file").touch()
    found = []
    for folder in ("cache", "cache", "file"):
        monkeypatch.setenv("SKLEARN_ASTROCHEM_CACHE", str(tmp_path / folder))
        found.append(prior.fit_atlas.__wrapped__(atlas).prior.weights)
    np.testing.assert_allclose(found[1:], [found[0]] * 2)


@pytest.fixture(scope="module")
def published():
    frame = load_atlas().frame.query("limit == 'none'").rename(columns={"log_column_density": "value"})
    return frame.assign(species=store.read_molecules(frame["smiles"]).codes)[
        ["source", "environment", "species", "value"]
    ]


@pytest.mark.parametrize("sources", [{"TMC-1", "IRC+10216"}, {"B1-c", "Serpens S68N"}, {"NGC 6334I"}])
def test_sources_that_have_lost_their_names_are_found_in_any_fold(published, sources):
    own = published[published["source"].isin(sources)].drop(columns="environment").assign(source=0)
    for seed in range(3):
        assert set(copied_sources(published, own.sample(frac=0.67, random_state=seed), is_named=False)) >= sources


def test_a_noisy_copy_is_found_under_another_name(published):
    own = published[published["source"] == "TMC-1"].drop(columns="environment")
    own["value"] = own["value"] / 2 + np.random.default_rng(0).normal(0, 0.04, len(own))
    assert copied_sources(published, own, is_named=True) == ["TMC-1"]


def test_no_published_source_passes_for_another(published):
    for source, own in published.groupby("source"):
        others = published[published["source"] != source]
        assert not copied_sources(others, own.drop(columns="environment"), is_named=True)
