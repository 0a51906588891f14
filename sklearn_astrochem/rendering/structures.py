"""Drawings of structures, with the atoms that an edit changed picked out."""

from collections import Counter
from typing import Any

from rdkit import Chem

from sklearn_astrochem.molecules import parse, quiet_rdkit

_HIGHLIGHT = (1.0, 0.82, 0.45)


def changed_atoms(mol: Chem.Mol, base: Chem.Mol) -> list[int]:
    """Return the atoms that `base` lacks or, if there are none, those with new neighbours."""
    for reach in (0, 1):
        remaining = Counter(_surroundings(atom, reach) for atom in base.GetAtoms())
        # Atoms whose neighbours match as well are paired first.
        settled = {_surroundings(atom, 1) for atom in base.GetAtoms()}
        changed = []
        for atom in sorted(mol.GetAtoms(), key=lambda atom: _surroundings(atom, 1) not in settled):
            remaining[_surroundings(atom, reach)] -= 1
            if remaining[_surroundings(atom, reach)] < 0:
                changed.append(atom.GetIdx())
        if changed:
            break
    return sorted(changed)


def draw_svg(smiles: str, base: str | None = None, size: tuple[int, int] = (200, 110)) -> str:
    """Draw a molecule as SVG, highlighting how it differs from `base`."""
    from rdkit.Chem.Draw import rdMolDraw2D

    return _draw(rdMolDraw2D.MolDraw2DSVG(*size), smiles, base)


def draw_png(smiles: str, base: str | None = None, size: tuple[int, int] = (600, 330)) -> bytes:
    """Draw a molecule as PNG, highlighting how it differs from `base`."""
    from rdkit.Chem.Draw import rdMolDraw2D

    return _draw(rdMolDraw2D.MolDraw2DCairo(*size), smiles, base)


def _draw(canvas: Any, smiles: str, base: str | None) -> Any:
    with quiet_rdkit():
        mol = parse(smiles)
        options = canvas.drawOptions()
        options.useBWAtomPalette()
        options.explicitMethyl = options.atomLabelDeuteriumTritium = options.scaleBondWidth = True
        options.fixedBondLength, options.padding, options.maxFontSize = canvas.Width() / 5.5, 0.1, -1
        options.bondLineWidth = 1.5
        options.setHighlightColour(_HIGHLIGHT)
        for atom in mol.GetAtoms():
            # An unlabelled end would be read as CH3.
            if atom.GetSmarts() == "[C]":
                atom.SetProp("atomLabel", "C")
        canvas.DrawMolecule(mol, highlightAtoms=changed_atoms(mol, parse(base)) if base else [])
    canvas.FinishDrawing()
    return canvas.GetDrawingText()


def _surroundings(atom: Chem.Atom, reach: int) -> tuple[Any, ...]:
    own = atom.GetSymbol(), atom.GetIsotope(), atom.GetTotalNumHs(), atom.GetDegree(), atom.GetFormalCharge()
    return (own, *sorted(_surroundings(other, 0) for other in atom.GetNeighbors())) if reach else own
