"""The atoms and groups that edits may bring in."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from rdkit import Chem

from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.isotopes import rare_isotopes, read_isotope
from sklearn_astrochem.molecules.lewis import VALENCES
from sklearn_astrochem.molecules.parsing import ELEMENTS
from sklearn_astrochem.molecules.species import NON_METALS


class Group(NamedTuple):
    """A piece of skeleton, held by its first atom with a bond of `order`; a link also by its atom `far`."""

    name: str
    skeleton: str
    order: int = 1
    far: int = 0

    def graph(self) -> Chem.Mol:
        """Return the piece as an RDKit graph."""
        return _graph(self.skeleton)


_GROUPS = [
    Group("CN", "[C][N]"), Group("NC", "[N][C]"), Group("CCH", "[C][CH]"), Group("CHO", "[CH][O]"),
    Group("CHS", "[CH][S]"), Group("CHNH", "[CH][NH]"), Group("CHCH2", "[CH][CH2]"), Group("C2H5", "[CH2][CH3]"),
    Group("OCH3", "[O][CH3]"), Group("SCH3", "[S][CH3]"), Group("NHCH3", "[NH][CH3]"), Group("CH2OH", "[CH2][OH]"),
    Group("COOH", "[C]([O])[OH]"), Group("NCO", "[N][C][O]"),
    Group("C", "[C]", 2), Group("Si", "[Si]", 2), Group("CC", "[C][C]", 2), Group("CO", "[C][O]", 2),
    Group("CS", "[C][S]", 2), Group("CCH2", "[C][CH2]", 2), Group("C", "[C]", 3),
]  # fmt: skip
_LINKS = [Group("CC", "[C][C]", far=1), Group("CO", "[C][O]"), Group("CHCH", "[CH][CH]", far=1), Group("C", "[C]", 2)]


@dataclass(frozen=True)
class Alphabet:
    """Elements other than hydrogen, and rare isotopes as (element, mass number)."""

    elements: tuple[str, ...]
    isotopes: tuple[tuple[str, int], ...]

    @classmethod
    def from_names(cls, names: Iterable[str]) -> Alphabet:
        """Read names such as ``["C", "N", "Si", "13C", "D"]``."""
        if isinstance(names, str):
            raise ValueError(f"alphabet must be a list of elements, such as ['C', 'N', 'O'], not {names!r}.")
        names = set(names)
        try:
            isotopes = sorted(map(read_isotope, names - set(ELEMENTS)))
        except ValueError as error:
            raise ValueError(f"alphabet takes elements, such as 'Si', and isotopes: {error}") from None
        return cls(tuple(element for element in ELEMENTS[1:] if element in names), tuple(isotopes))

    @classmethod
    def from_species(cls, species: Iterable[Species], *, isotopes: bool) -> Alphabet:
        """Take the elements of some species, and if asked their rare isotopes."""
        return cls.from_names(
            {name for one in species for name in (*one.elements, *(rare_isotopes(one) if isotopes else ()))}
        )

    def allows(self, species: Species, base: Species) -> bool:
        """Whether all the atoms that a species has beyond those of `base` are in the alphabet."""
        allowed = {("H", 0), *((element, 0) for element in self.elements), *self.isotopes}
        return allowed.issuperset(species.atoms - base.atoms)

    def groups(self) -> list[Group]:
        """Return the end groups: each element's hydrides, and some small common ones."""
        hydrides = [_hydride(element, order, order) for element in self.elements for order in (1, 2, 3)]
        return self._allowed([*hydrides, *_GROUPS])

    def links(self) -> list[Group]:
        """Return the groups that can be put into a bond."""
        return self._allowed([*(_hydride(element, 1, 2) for element in self.elements), *_LINKS])

    def selfies(self) -> list[str]:
        """Return the symbols for STONED, sorted so that a seed repeats."""
        atoms = [(element, valence(element)) for element in self.elements]
        atoms += [(f"{mass}{element}", valence(element)) for element, mass in self.isotopes]
        symbols = [f"[{bond}{name}]" for name, most in atoms for bond in ("", "=", "#")[:most]]
        return sorted([*symbols, "[Branch1]", "[=Branch1]", "[Ring1]", "[=Ring1]"])

    def _allowed(self, groups: list[Group | None]) -> list[Group]:
        return [
            group for group in groups if group and set(Species(group.skeleton, 0, "").elements) <= {"H", *self.elements}
        ]


def valence(element: str) -> int:
    """Return an element's usual number of bonds, taking 2 for metals that have none."""
    return VALENCES[element] if VALENCES[element] >= 0 else 2


def with_hydrogens(element: str, count: int) -> str:
    """Name an atom with its hydrogens, as in CH3 or OH."""
    return element + {0: "", 1: "H"}.get(count, f"H{count}")


def _hydride(element: str, order: int, bonds: int) -> Group | None:
    if valence(element) < bonds:
        return None
    name = with_hydrogens(element, valence(element) - bonds if element in NON_METALS else 0)
    return Group(name, f"[{name}]", order)


@cache
def _graph(skeleton: str) -> Chem.Mol:
    return Species(skeleton, 0, skeleton).graph()
