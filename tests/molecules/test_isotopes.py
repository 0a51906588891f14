import pytest

from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.isotopes import placements


@pytest.mark.parametrize(
    ("smiles", "count"),
    [
        ("CO[2H]", 1),
        ("[2H]CO", 3),
        ("[2H][H+][H]", 3),
        ("[2H]C([2H])([2H])O[2H]", 1),
        ("[2H]C([2H])O", 3),
        ("[2H]O[2H]", 1),
        ("[2H][18OH]", 2),
        ("[13cH]1ccccc1", 6),
        ("[2H]C[13CH3]", 6),
    ],
)
def test_placements(smiles, count):
    assert placements(Species.from_smiles(smiles)) == count
