import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sklearn_astrochem import BootstrapEnsembleRegressor, ExmolExplainer, PhysicalFeatureUnion, VICGAETransformer
from sklearn_astrochem.explain.bridge import import_exmol
from sklearn_astrochem.explain.candidates import collect, edit_proposals
from sklearn_astrochem.molecules import Species, quiet_rdkit, read_molecules
from sklearn_astrochem.molecules.editing.alphabet import Alphabet
from sklearn_astrochem.molecules.editing.plausibility import is_plausible
from sklearn_astrochem.spectra import molecular_properties
from tests.helpers import ODD, process_state, run_python, space_smiles


class SulfurRule(RegressorMixin, BaseEstimator):
    """A dex for each sulfur atom; it can be told to fail on nitrogen or on rings."""

    def __init__(self, fussy=False):
        self.fussy = fussy

    def fit(self, X, y):
        self.level_ = 12.0
        return self

    def predict(self, X):
        species = read_molecules(X).per_row()
        if self.fussy and any("N" in one.elements for one in species):
            raise KeyError("N")
        return np.array(
            [np.nan if self.fussy and "1" in one.skeleton else self.level_ + one.atoms["S", 0] for one in species]
        )


def species_in(table):
    return read_molecules(table["smiles"]).per_row()


@pytest.fixture(scope="module")
def explainer(tmc1, tmc1_model):
    return ExmolExplainer(FrozenEstimator(tmc1_model)).fit(tmc1[0])


@pytest.mark.parametrize(
    ("base", "found"),
    [("[Si]=S", ["[Si]=C=S", "[C]=C=S"]), ("C=CC#N", ["S=CC#N", "COC#N"]), ("NCC(=O)O", ["CC(N)=O", "NCCC(=O)O"])],
)
def test_the_papers_counterfactuals_are_candidates(orion, orion_model, base, found):
    explanation = ExmolExplainer(FrozenEstimator(orion_model)).fit(orion[0]).explain(base, environment="compact ridge")
    assert set(read_molecules(found).species) <= set(species_in(explanation.candidates))
    assert not explanation.truncated


@pytest.mark.parametrize(
    ("base", "result", "words"),
    [
        ("CCO", "CCC", "OH replaced by CH3"),
        ("CC#N", "C[N+]#[C-]", "CN turned round to bond through N"),
        ("C#CC#N", "C#CC#[NH+]", "proton added to N"),
        ("[C]#CC#C", "[C-]#CC#C", "electron added"),
        ("C=CC#N", "CCC#N", "C=C changed to C-C"),
        ("CCO", "C1CO1", "ring of 3 closed from CH3 to OH"),
        ("C1CO1", "COC", "ring opened at C-C"),
        ("CC=O", "C=CO", "H moved from CH3 to O"),
        ("[Na+].[Cl-]", "[Na]O", "Cl replaced by OH"),
        ("C[C@H]1CO1", "OC[C@H]1CO1", "H on CH3 replaced by OH"),
        ("C#C/C=C/C#N", "CC#C/C=C/C#N", "H on CH replaced by CH3"),
    ],
)
def test_edits_in_words(explainer, base, result, words):
    table = explainer.explain(base).candidates
    assert table["edit"][species_in(table).index(Species.from_smiles(result))] == words


def test_recovers_a_planted_rule(tmc1):
    explanation = ExmolExplainer(SulfurRule()).fit(*tmc1).explain("CCS")
    np.testing.assert_allclose(explanation.element_effects, explanation.element_effects.index == "S", atol=1e-9)
    chosen = explanation.counterfactuals
    assert [one.atoms["S", 0] for one in species_in(chosen)] == [2, 2, 2, 0, 0, 0]
    assert chosen.groupby("direction")["kind"].nunique().min() > 1
    assert "+1 S" in explanation.summary.index[0][1]
    assert "-1 S" in explanation.summary.index[-1][1]
    assert "std" not in chosen


def test_unscorable_candidates_are_counted(tmc1):
    everything, fussy = (ExmolExplainer(SulfurRule(flag)).fit(*tmc1).explain("CCS") for flag in (False, True))
    assert 0 < fussy.n_skipped == len(everything.candidates) - len(fussy.candidates)
    assert not fussy.candidates["smiles"].str.contains("N|1").any()


def test_conditions_are_imputed_once_and_held(synthetic):
    explainer = ExmolExplainer(make_pipeline(PhysicalFeatureUnion(), Ridge())).fit(*synthetic)
    explanation = explainer.explain("CCO", environment="Region 2", t_rot=50)
    assert explanation.imputed == ["v_lsr", "line_width"]
    table = explanation.candidates
    np.testing.assert_allclose(
        explainer.predict(table[["smiles"]].assign(**explanation.conditions)), table["prediction"]
    )
    for options, message in [({}, "which environment"), ({"environment": "Region 2", "trot": 5}, "trot")]:
        with pytest.raises(ValueError, match=message):
            explainer.explain("CCO", **options)


def test_a_users_own_pipeline(synthetic):
    columns = make_column_transformer(
        (CountVectorizer(analyzer="char"), "smiles"), (OneHotEncoder(), ["environment"]), ("passthrough", ["t_rot"])
    )
    assert (
        len(ExmolExplainer(make_pipeline(columns, Ridge())).fit(*synthetic).explain("CCO", "Region 1").candidates) > 100
    )


def test_a_column_that_the_users_model_needs_must_be_given(tmc1):
    columns = make_column_transformer((VICGAETransformer(), "smiles"), ("passthrough", ["dipole"]))
    explainer = ExmolExplainer(make_pipeline(columns, HistGradientBoostingRegressor(max_iter=2)))
    explainer.fit(tmc1[0].assign(dipole=1.0), tmc1[1])
    assert explainer.explain("CO", dipole=2).conditions == {"dipole": 2}
    with pytest.raises(ValueError, match="dipole"):
        explainer.explain("CO")


def test_metadata_is_routed_to_the_model(tmc1):
    with config_context(enable_metadata_routing=True):
        model = BootstrapEnsembleRegressor(make_pipeline(VICGAETransformer(), Ridge()), 3).set_fit_request(
            sample_weight=True
        )
        pipeline = make_pipeline(ExmolExplainer(model)).fit(*tmc1, sample_weight=np.arange(len(tmc1[1])) < 10)
    assert np.max(pipeline[0].estimator_.estimators_samples_) == 9


def test_similarities(explainer, tmc1):
    table = explainer.explain("CO").candidates
    vectors = VICGAETransformer().fit_transform(["CO", *table["smiles"]])
    np.testing.assert_allclose(table["similarity"], cosine_similarity(vectors[1:], vectors[:1])[:, 0], atol=1e-4)
    own = ExmolExplainer(similarity="tanimoto").fit(*tmc1).explain("CO", candidates=["S", "OC", "CCO", "OCC", "OOOO"])
    assert own.candidates["edit"].tolist() == ["gains CH2", "gains O3, loses CH2", "gains S, loses CH2O"]
    assert own.candidates["similarity"].iloc[-1] == 0


def test_alphabet(explainer, tmc1):
    def atoms(model, base):
        return {atom for one in species_in(model.explain(base).candidates) for atom in one.atoms}

    assert {element for element, _ in atoms(explainer, "CP")} == {"H", "C", "N", "O", "S", "P"}
    assert not any(mass for _, mass in atoms(explainer, "CP"))
    assert atoms(ExmolExplainer(alphabet=["Si", "D"]).fit(*tmc1), "C") == {("C", 0), ("H", 0), ("Si", 0), ("H", 2)}
    assert ("C", 13) in atoms(ExmolExplainer(isotopes=True).fit(["[13CH4]", "O"], [12, 13]), "CO")


def test_transform_gives_the_nearest_each_way(explainer):
    row, table = explainer.transform(["CC#N"]).iloc[0], explainer.explain("CC#N").counterfactuals
    assert row["up_smiles"] == table.query("delta >= 0.5")["smiles"].iloc[0]
    assert row["down_smiles"] == table.query("delta <= -0.5")["smiles"].iloc[0]


def test_real_species_are_plausible(orion, tmc1):
    odd = [
        "[Si]1C#C1",
        "C1=CC#CC=C1",
        "[C]=C=C=C=[C]",
        "[Si]1[C]2[C][C]12",
        "[Mg]C#CC#C",
        "[O-][O+]=O",
        "NS(=O)(=O)O",
        *ODD,
    ]
    species = read_molecules([*orion[0]["smiles"], *tmc1[0]["smiles"], *odd]).species
    assert [one.formula for one in species if not is_plausible(one)] == []


@pytest.mark.parametrize(
    "smiles", ["OOOO", "COOOC", "NNNN", "C12C3C1C23C", "C1=C2CC(=C1)C2", "C1#CC#CC1", "[CH2]CC[CH2]", "C[SH2]C"]
)
def test_absurd_species(smiles):
    assert not is_plausible(Species.from_smiles(smiles))


def test_large_molecules_are_cut_short(tmc1):
    explainer = ExmolExplainer(SulfurRule(), max_candidates=50).fit(*tmc1)
    for smiles in ("N#Cc1cccc2ccccc12", "C" * 200):
        explanation = explainer.explain(smiles)
        assert len(explanation.candidates) <= 50
        assert "cut short" in repr(explanation)


@settings(max_examples=40)
@given(space_smiles)
def test_edits_give_distinct_valid_species(smiles):
    base = Species.from_smiles(smiles)
    with quiet_rdkit():
        found, _ = collect(edit_proposals(base, Alphabet.from_names(["C", "S", "Na", "D"])), base, is_plausible, 100)
    assert base not in found
    assert read_molecules([proposal.smiles for proposal in found.values()]).per_row() == list(found)


def explain_both_ways():
    """Run in new processes, where exmol is not yet imported."""
    state = process_state()
    for method in ("edits", "stoned"):
        explainer = ExmolExplainer(method=method, max_candidates=200, random_state=0).fit(
            ["CO", "CS", "N#CP"], [13, 12, 11]
        )
        for base in ("[Si]=S", "[Na+].[Cl-]", "Cc1ccccc1", "C[C@H](N)[CH]"):
            explanation = explainer.explain(base)
            assert len(explanation.to_exmol()) > 10
            print(explanation.candidates.round(3).to_csv())
    assert process_state() == state


def test_repeats_across_processes_and_leaves_no_trace():
    code = "from tests.explain.test_explainer import explain_both_ways; explain_both_ways()"
    assert run_python(code, PYTHONHASHSEED="1") == run_python(code, PYTHONHASHSEED="2")


@pytest.mark.filterwarnings("ignore::DeprecationWarning:exmol", "ignore::DeprecationWarning:skunk")
def test_exmols_own_tools(explainer):
    exmol, explanation = import_exmol(), explainer.explain("NCC(=O)O")
    space = explanation.to_exmol()
    assert all(isinstance(example, exmol.Example) for example in space)
    chosen = exmol.rcf_explain(space, delta=0.5, filter_nondrug=False)
    assert len(chosen) > 2
    assert all(abs(example.yhat - explanation.prediction) >= 0.5 for example in chosen[1:])
    assert np.isfinite(exmol.lime_explain(space, descriptor_type="MACCS", return_beta=True)).all()
    for draw in (lambda: exmol.plot_cf(chosen), lambda: exmol.plot_space(space, chosen)):
        draw()
        assert plt.gcf().axes
        plt.close("all")


def test_shows_itself_in_a_notebook(synthetic):
    X = synthetic[0].assign(environment="<script>")
    page = ExmolExplainer().fit(X, synthetic[1]).explain("CCO")._repr_html_()
    assert "&lt;script&gt;" in page
    assert page.count("<img") > 2


def test_nothing_to_compare(explainer):
    explanation = explainer.explain("CO", candidates=["OC"])
    assert explanation.counterfactuals.empty
    assert isinstance(explanation.summary, pd.DataFrame)
    assert "No candidate differs" in repr(explanation)


@pytest.mark.parametrize("smiles", ["N#Cc1ccccc1", "NCC(=O)O", "c1ccncc1", "[CH]=S"])
def test_counterfactuals_could_exist(tmc1, smiles):
    explanation = ExmolExplainer().fit(*tmc1).explain(smiles)
    chosen = explanation.counterfactuals
    assert len(chosen)
    assert (chosen["known_in_space"] | (molecular_properties(chosen)["isomer_gap"] <= 90)).all()
    assert not {"[S]", "C1=CC=C1", "NCN([O])O"} & set(chosen["smiles"])
    assert explanation.contributions.sum() == pytest.approx(explanation.prediction)


def test_the_alphabet_binds_the_decoded_molecule(tmc1):
    explainer = ExmolExplainer(method="stoned", alphabet=["C", "O"], max_candidates=600, random_state=0).fit(*tmc1)
    assert not explainer.explain("C(=C(C)C(C)(C)C)C").candidates["formula"].str.contains("N").any()


def test_a_bad_candidate_is_skipped_and_counted(tmc1):
    explanation = ExmolExplainer().fit(*tmc1).explain("CC#N", candidates=["CCC#N", "C1", None])
    assert (len(explanation.candidates), explanation.n_skipped) == (1, 2)
