"""Rebuild the corpus and the weights: ``python -m sklearn_astrochem.vicgae FOLDER``."""

import argparse
import re
from pathlib import Path

from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.vicgae import VICGAETransformer
from sklearn_astrochem.vicgae.corpus import build_corpus, read_qm9

CORPUS = {"draws": 240_000, "seed": 0}


def main() -> None:
    """Build the corpus, train from scratch and save the encoder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="where to write the encoder")
    parser.add_argument("--steps", type=int, default=11_000)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--exclude", type=Path, nargs="*", default=[], help="files whose SMILES stay out of the corpus")
    args = parser.parse_args()

    fields = [field for path in args.exclude for field in re.split(r"[,\s]+", path.read_text(encoding="utf-8"))]
    excluded = read_molecules(fields, errors="nan").species
    corpus = build_corpus(read_qm9(), exclude=excluded, **CORPUS)
    transformer = VICGAETransformer(
        training="scratch", max_steps=args.steps, device=args.device, n_jobs=-1, verbose=True, random_state=0
    ).fit(corpus)
    transformer.encoder_.recipe["corpus"] = {**CORPUS, "excluded_families": len({one.family for one in excluded})}
    transformer.save(args.folder)


if __name__ == "__main__":
    main()
