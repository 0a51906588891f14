"""Chemical formulae from counts of atoms."""

from collections import Counter

Atoms = Counter[tuple[str, int]]

_HEAVY_HYDROGEN = {("H", 2): "D", ("H", 3): "T"}


def element_counts(atoms: Atoms) -> Counter[str]:
    """Count atoms by element, whatever their isotope."""
    counts: Counter[str] = Counter()
    for (element, _), count in atoms.items():
        counts[element] += count
    return counts


def isotope_name(element: str, mass: int) -> str:
    """Name an isotope as astronomers do: D, 13C."""
    return _HEAVY_HYDROGEN.get((element, mass), f"{mass or ''}{element}")


def format_formula(atoms: Atoms, charge: int) -> str:
    """Write C, then H, then the other elements alphabetically, then the charge, as in ``C60+2``."""
    first = {"C": 0, "H": 1}
    parts = []
    for element, mass in sorted(atoms, key=lambda atom: (first.get(atom[0], 2), atom)):
        name, count = isotope_name(element, mass), atoms[element, mass]
        parts.append((f"[{name}]" if name[0].isdigit() else name) + (str(count) if count > 1 else ""))
    return "".join(parts) + charge_suffix(charge)


def charge_suffix(charge: int) -> str:
    """Write a net charge as it follows a formula."""
    return {0: "", 1: "+", -1: "-"}.get(charge, f"{charge:+d}")
