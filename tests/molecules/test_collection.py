import numpy as np
import pandas as pd
import polars as pl
import pytest
import selfies
from hypothesis import assume, given
from hypothesis import strategies as st
from rdkit import Chem

from sklearn_astrochem.molecules import Species, parse, read_molecules
from sklearn_astrochem.molecules.spelling import random_spelling, to_smiles
from tests.helpers import smiles_like, space_smiles

PAIR = ["CCO", "C#N"]


@pytest.mark.parametrize(
    "given_as",
    [
        tuple(PAIR),
        np.array(PAIR),
        np.array(PAIR)[:, None],
        pd.Series(PAIR, index=["b", "a"]),
        pd.Series(PAIR, dtype="category"),
        pd.DataFrame({"anything": PAIR}),
        pd.DataFrame({"species": ["x", "y"], "SMILES": PAIR}),
        pd.Series(["[C][C][O]", "[C][#N]"], name="selfies"),
        pl.DataFrame({"smiles": PAIR}),
        [Chem.AddHs(Chem.MolFromSmiles(text)) for text in PAIR],
    ],
)
def test_containers(given_as):
    assert read_molecules(given_as).per_row() == read_molecules(PAIR).per_row()


def test_notation_is_never_guessed():
    assert read_molecules(["[C][C][O]"]).species[0].formula == "C2O"
    assert read_molecules(["[C][C][O]"], "selfies").species[0].formula == "C2H6O"
    with pytest.raises(ValueError, match="contradicts"):
        read_molecules(pd.Series(["CO"], name="smiles"), "selfies")
    with pytest.raises(ValueError, match="CO is methanol"):
        read_molecules(pd.DataFrame({"formula": ["CO"]}))


def test_lone_string_is_refused():
    with pytest.raises(ValueError, match="in a list"):
        read_molecules("CCO")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "missing"),
        (np.nan, "missing"),
        ("", "empty"),
        (3, "neither text"),
        ("junk", "not valid SMILES"),
        ("CCO ethanol", "space"),
        ("C*", "wildcard"),
        ("[CH5+]", "valence"),
        ("C[H+]", "terminal hydrogen"),
        ("[3C]", "no isotope"),
        ("[C+256]", "impossible charge"),
        ("C" * 251, "limit of 250"),
        ("C" * 10**6, "limit of 10000"),
    ],
    ids=range(13),
)
def test_bad_rows(value, cause):
    with pytest.raises(ValueError, match=f"row 1: .*{cause}.*\n  row 3"):
        read_molecules(["C", value, "O", value])
    assert read_molecules(["C", value, "O"], errors="nan").codes.tolist() == [0, -1, 1]


@pytest.mark.parametrize("text", ["[C][F][C]", "[O][=Cl][=O]", "CCO", "[C][Zz]"])
def test_selfies_never_become_another_molecule(text):
    assert read_molecules([text], "selfies", errors="nan").problems


@pytest.mark.parametrize(
    "forms",
    [
        ["[C-]#[O+]", "[C]=O"],
        ["[C+]#C[S-]", "[C]=C=S"],
        ["[C]=C=C=O", "[C-]#CC#[O+]", "[C]#C[C]=O"],
        ["C#[O+]", "[CH+]=O", "[CH]=[O+]"],
        ["N#[NH+]", "[N+]=N"],
        ["CN(=O)=O", "C[N+](=O)[O-]"],
        ["[Na+].[Cl-]", "[Na]Cl"],
        ["[K+].[C-]#N", "[K]C#N"],
        ["[HH]", "[H][H]", "[1H][H]"],
        ["[2H][H+][H]", "[H][2H+][H]"],
        ["[12CH4]", "[CH4:7]", "C"],
        ["C[S@](=O)CC", "C[S@+]([O-])CC", "O=[S@@](C)CC"],
    ],
)
def test_forms_of_one_species(forms):
    assert len(read_molecules(forms).species) == 1


def test_species_that_differ():
    distinct = ["C#N", "[C-]#[NH+]", "[13CH]#N", "[2H]C#N", "C#[N+]", "[Mg]C#N", "[Mg][N+]#[C-]", "F/C=C/F", "F/C=C\\F"]
    assert len(read_molecules(distinct).species) == len(distinct)


@pytest.mark.parametrize(("rare", "main"), [("[2H]O[2H]", "O"), ("C[C@H]([2H])O", "CCO"), ("[2H]/C=C/[2H]", "C=C")])
def test_family(rare, main):
    assert Species.from_smiles(rare).family == Species.from_smiles(main) != Species.from_smiles(rare)


@given(space_smiles, st.integers(0, 99))
def test_spelling_and_lewis_form_do_not_matter(smiles, seed):
    species = Species.from_smiles(smiles)
    assert Species.from_smiles(random_spelling(parse(smiles), np.random.default_rng(seed))) == species
    assume("[H](" not in species.skeleton)  # RDKit has no Lewis form for larger clusters of hydrogen.
    rewritten = read_molecules([to_smiles(species)], errors="nan")
    assert rewritten.species == [species]


@given(st.one_of(st.text(max_size=30), smiles_like), st.sampled_from(["smiles", "selfies"]))
def test_any_string_gives_a_species_or_a_cause(text, notation):
    molecules = read_molecules([text], notation, errors="nan")
    assert molecules.species[0].formula if molecules.species else molecules.problems[0]


def test_selfies_spellings_agree_with_smiles(tmc1):
    rng = np.random.default_rng(0)
    written = [selfies.encoder(random_spelling(Chem.MolFromSmiles(text), rng)) for text in tmc1[0]["smiles"]]
    assert read_molecules(written, "selfies").per_row() == read_molecules(tmc1[0]).per_row()


def test_the_users_own_molecules_are_not_changed():
    texts = ["c1ccccc1", "C=C[13CH]=O", "[Cl-].[Na+]"]
    molecules = [Chem.MolFromSmiles(text) for text in texts]
    assert (
        read_molecules([molecules[0], "CO", *molecules[1:]]).species
        == read_molecules([texts[0], "CO", *texts[1:]]).species
    )
    assert list(map(Species.from_mol, molecules)) == read_molecules(texts).species
    assert [Chem.MolToSmiles(one) for one in molecules] == list(map(Chem.CanonSmiles, texts))
