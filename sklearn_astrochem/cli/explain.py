"""The command ``explain``."""

from argparse import Namespace

from sklearn_astrochem.cli.inventory import load_inventory
from sklearn_astrochem.cli.molecules import typed_molecules
from sklearn_astrochem.cli.output import printable
from sklearn_astrochem.explain import ExmolExplainer


def run(args: Namespace) -> int:
    """Print one molecule's counterfactuals."""
    typed = typed_molecules([args.molecule] if args.molecule else [], args)
    if len(typed) != 1:
        raise ValueError("Give one MOLECULE.")
    dataset = load_inventory(args)
    explainer = ExmolExplainer().fit(dataset.data, dataset.target)
    sites = explainer.sites_.select(args.source, args.environment)
    if len(sites) > 1:
        raise ValueError(
            f"Choose with --environment or --source among {[explainer.sites_.names[site] for site in sites]}."
        )
    print(printable(repr(explainer.explain(typed[0], args.environment, notation="smiles", source=args.source))))
    return 0
