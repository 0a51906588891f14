import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from sklearn_astrochem.catalogue import comparing
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.molecules import Species
from tests.helpers import space_smiles


def compare_label(label, species):
    return comparing.compare_label(label, species, Catalogue.of())


@pytest.mark.parametrize(
    ("label", "smiles", "difference"),
    [
        ("(13^C)H3CN", "[13CH3]C#N", ""),
        ("H13CN", "[13CH]#N", ""),
        ("H¹³CO⁺", "[13CH]#[O+]", ""),
        ("H$_2$$^{13}$CO", "[13CH2]=O", ""),
        ("H213CO", "[13CH2]=O", ""),
        ("H2 13CO", "[13CH2]=O", ""),
        ("CH3 37Cl", "C[37Cl]", ""),
        ("HC-13-N", "[13CH]#N", ""),
        ("CH3OH-d1", "CO[2H]", None),
        ("HCNb", "C#N", None),
        ("HC15N", "C#[15N]", ""),
        ("HC11N", "C#CC#CC#CC#CC#CC#N", ""),
        ("C34S", "[C]=[34S]", ""),
        ("CS-34", "[C]=[34S]", ""),
        ("CH3OD_A", "CO[2H]", ""),
        ("HC3N_v7|1", "C#CC#N", ""),
        ("HC3N v7=1", "C#CC#N", ""),
        ("CH3CN(v8=1)", "CC#N", ""),
        ("CH3OH-E", "CO", ""),
        ("NH_3", "N", ""),
        ("c-C3H2", "[C]1C=C1", ""),
        ("o-NH2", "[NH2]", ""),
        ("(CH3)2CO", "CC(C)=O", ""),
        ("aGg'-(CH2OH)2", "OCCO", ""),
        ("SIO", "[Si]=O", ""),
        ("NaN3", "[Na+].[N-]=[N+]=[N-]", ""),
        ("CO", "CO", "formula"),
        ("co", "CO", "formula"),
        ("HCO+", "[CH]=O", "charge"),
        ("DCN", "C#N", "isotopes"),
        ("l-C3H2", "[C]1C=C1", "being another isomer than [C]=C=C"),
        ("l-C5H4", "C#CC1C=C1", "shape"),
        ("CH3OCH3", "CCO", "being another isomer than COC"),
        ("HCN", "[C-]#[NH+]", "being another isomer than C#N"),
        ("C2H6O", "CCO", ""),
        ("CH3O", "[CH2]O", ""),
        ("H13CCCN", "C#C[13C]#N", "where its isotopes are"),
        ("Z-CH3CHCHCN", "C/C=C/C#N", "its E or Z form"),
        ("Z-CH3CHCHCN", "CC=CC#N", ""),
        ("HC15N", "C#CC#CC#CC#CC#CC#CC#CC#N", ""),
        ("CO (wing)", "CO", "formula"),
        ("ethanol", "CO", "formula"),
        ("methanol", "CO", ""),
        ("Carbon monoxide", "[C]=O", ""),
        ("CO isotopologue", "[C]=O", ""),
        ("U1", "CO", None),
    ],
)
def test_labels(label, smiles, difference):
    assert compare_label(label, Species.from_smiles(smiles)) == difference


@given(space_smiles)
def test_own_formula_fits(smiles):
    species = Species.from_smiles(smiles)
    assert compare_label(species.formula, species) == ""


@given(st.one_of(st.text(max_size=100), st.text("CHNOSiD()[]^_+-0123456789 ", max_size=80)))
def test_any_label_gets_a_verdict(label):
    assume(label.strip())
    assert compare_label(label, Species.from_smiles("CO")) in ("", None, "formula", "isotopes", "charge")
