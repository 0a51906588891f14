import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_astrochem import resolve_labels
from sklearn_astrochem.catalogue.names import label_and_name, typeset
from sklearn_astrochem.datasets import load_catalogue, load_tmc1, read_inventory
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.molecules.labels import parse_label
from tests.helpers import space_smiles

SPELLINGS = {
    "C#CC#N": [
        "HC3N",
        "HCCCN",
        r"\ce{HC3N}",
        "HC$_3$N",
        "HC₃N",
        "HC<sub>3</sub>N",
        "hc3n",
        "HC3N;v=0;",
        "Cyanoacetylene",
    ],
    "[13CH]#CC#N": ["H13CCCN", "HC-13-CCN, v=0", r"H$^{13}$CCCN", "H¹³CCCN", "H(13^C)CCN_1"],
    "C#C[13C]#N": ["HCC13CN", "HCCC-13-N"],
    "[C]1C=C1": ["c-C3H2", "c-HCCCH v=0", r"\textit{c}-C$_{3}$H$_{2}$", "cyclo-C3H2"],
    "[2H]C1=C[C]1": ["c-C3HD"],
    "COC=O": ["CH3OCHO", "HCOOCH3", "methyl formate", "Methyl-Formate, v=0"],
    "OCCO": ["aGg'-(CH2OH)2", "g′Ga-(CH₂OH)₂", "HOCH2CH2OH"],
    "[C-]#CC#CC#C": ["C6H-", "C₆H⁻", "C$_6$H$^-$", "C6H−"],
    "N#Cc1cccc2ccccc12": ["1-C10H7CN"],
    "[2H]CO": ["CH2DOH"],
    "CO[2H]": ["CH3OD", "CH3OD_A"],
    "[C]=[34S]": ["C34S", "CS-34", "C(34^S)_0"],
    "C#[15N]": ["HC15N"],
    "[C-]#[O+]": ["CO", "co", "12CO"],
    "O=S=O": ["SO_2", "sulphur dioxide"],
    "[Si]=O": ["SIO"],
    "[H]/N=C/C#N": ["E-HNCHCN"],
    "O=CO": ["c-HCOOH", "t-HCOOH"],
    "CCCC=O": ["CH3CH2CH2CHO"],
    "CCCC(C)=O": ["CH3COCH2CH2CH3"],
    "CCN(CC)CC": ["(C2H5)3N"],
    "[2H]CCCC=O": ["CH2DCH2CH2CHO"],
}


@pytest.mark.parametrize(("smiles", "labels"), SPELLINGS.items())
def test_spellings(smiles, labels):
    assert read_molecules(resolve_labels(labels)).per_row() == [Species.from_smiles(smiles)] * len(labels)


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ("C2H4O2", "methyl formate.*acetic acid.*glycolaldehyde"),
        ("C3H2", "c-C3H2.*l-C3H2"),
        ("H2C3O", "cyclopropenone"),
        ("CH3NO", "formamide"),
        ("C10H7CN", "1-C10H7CN.*2-C10H7CN"),
        ("CH2CH2O", "which isomer"),
        ("c-13CCCH2", "which atoms"),
        ("metanol", "nearest known are methanol"),
        ("methyl acetone", "nearest known"),
        ("CH3OH-d1", "ends in '-d1'"),
        ("HCNa", "which isomer"),
        ("CH2CNCN", "any of the structures"),
        ("Z-HC3N", "prefix Z-"),
        ("C60++", "not in the catalogue"),
        ("C" * 500, "limit of 120"),
        (None, "missing"),
    ],
)
def test_it_never_guesses(label, message):
    with pytest.raises(ValueError, match=f"row 1: .*{message}"):
        resolve_labels(["CO", label])
    assert resolve_labels([label, "CO"], errors="nan")["smiles"].isna().tolist() == [True, False]


def test_origins_states_and_index():
    table = resolve_labels(pd.Series(["o-H2CO", "H13CN v2=1", "CH3CH2CH2CHO", "HC3N 2ν7"], index=list("dcba")))
    assert table["origin"].to_dict() == {
        "d": "catalogue",
        "c": "isotopologue",
        "b": "condensed formula",
        "a": "catalogue",
    }
    assert (table["vibrational_state"].tolist(), table["part"]["d"]) == ([0, 1, 0, 2], "o")


def test_numbered_components_are_no_subscripts():
    assert set(resolve_labels(["SO_0", "SO_1", "SO_2"])["label"]) == {"SO"}


def test_a_label_is_parsed_into_its_parts():
    label = parse_label("n-aGg'-C3H7O-18-H+, v=2")
    assert (label.parent_formula, label.atoms["O", 18], *label[1:]) == ("C3H7OH", 1, 1, ("n",), ("aGg'",), 2)


def test_every_published_label_is_right(orion, data_file):
    atlas = pd.read_csv(data_file("atlas.csv"), keep_default_na=False)
    with pytest.raises(ValueError, match="which isomer"):
        resolve_labels(["C3H6"])  # It names propylene and cyclopropane.
    for table in (load_tmc1(limits=True).data, atlas[atlas["species"] != "C3H6"], orion[0]):
        assert read_molecules(resolve_labels(table["species"])).per_row() == read_molecules(table).per_row()


def test_every_row_is_found_by_its_label_and_name():
    catalogue = load_catalogue()
    for column in ("label", "name"):
        assert resolve_labels(catalogue[column])["smiles"].tolist() == catalogue["smiles"].tolist()


@pytest.mark.parametrize(
    ("smiles", "text"),
    [
        ("OC=O", "HCOOH"),
        ("[C-]#CC#C", "C₄H⁻"),
        ("[13CH3]OC", "¹³CH₃OCH₃"),
        ("[2H]C([2H])=O", "D₂CO"),
        ("OCCCC#N", "HOCH₂CH₂CH₂CN"),
        ("[H]/N=C/C#N", "E-HNCHCN"),
        ("C[C]OC", "C₃H₆O isomer"),
        ("C1C2C=CC12", "c-C₅H₆ isomer"),
    ],
)
def test_typeset(smiles, text):
    assert typeset(Species.from_smiles(smiles)) == text


@given(space_smiles)
def test_no_molecule_gets_the_label_of_another(smiles):
    species = Species.from_smiles(smiles)
    found = resolve_labels([label_and_name(species)[0]], errors="nan")["smiles"].dropna()
    assert all(Species.from_smiles(text).flat == species.flat for text in found)


@given(st.one_of(st.text(max_size=30), st.text("CHNOSiDcl()^_+-0123456789 ,v=", max_size=14)))
def test_any_text_gives_a_structure_or_a_cause(text):
    row = resolve_labels([text], errors="nan").iloc[0]
    assert row["problem"] or read_molecules([row["smiles"]]).species


def test_own_rows():
    rows = pd.DataFrame({"label": ["c-C4H8O", "HCCCN"], "smiles": ["C1CCOC1", "N#CC#C"], "name": ["oxolane", None]})
    catalogue = load_catalogue(rows)
    table = resolve_labels(["oxolane", "c-C4H818O", "HC3N"], catalogue=catalogue)
    assert table["label"].tolist() == ["c-C4H8O", "c-C4H818O", "HCCCN"]
    assert read_inventory(pd.DataFrame({"species": ["oxolane"], "N": [1e12]}), catalogue=catalogue).data["smiles"][0]
    assert resolve_labels(["oxolane"], errors="nan")["problem"][0]
    for label, message in [("HCN", "does not have the formula"), ("water", "already the label or name of H2O")]:
        with pytest.raises(ValueError, match=message):
            load_catalogue(pd.DataFrame({"label": [label], "smiles": ["C1CCOC1"]}))


@pytest.mark.parametrize(
    ("label", "smiles"),
    [("n-C3H7SH", "CCCS"), ("i-C3H7NH2", "CC(C)N"), ("t-C4H9OH", "CC(C)(C)O"), ("NH2C(O)CHO", "NC(=O)C=O")],
)
def test_alkyl_prefixes_and_bracketed_oxygen_outside_the_catalogue(label, smiles):
    assert read_molecules(resolve_labels([label])).species == read_molecules([smiles]).species
