"""The command ``limits``."""

from argparse import Namespace

from sklearn_astrochem.cli.molecules import listed_molecules, typed_molecules
from sklearn_astrochem.cli.observation import line_options, observation_options
from sklearn_astrochem.cli.output import output_path, say, write_table
from sklearn_astrochem.planning.export import checked_suffix, finite_limits, write_limits
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.upper_limits import upper_limits

_TERMINAL_COLUMNS = "label name log_column_density frequency transition e_upper line_reference".split()


def run(args: Namespace) -> int:
    """Give the 3σ upper limit of each molecule."""
    given, path = observation_options(args), output_path(args) if args.output else None
    needed = {
        "a MOLECULE or --candidates": args.molecules or args.label or args.smiles or args.candidates,
        "--telescope or --band": args.telescope or args.band,
        "--rms, or --hours with --telescope": args.rms or (args.hours and args.telescope),
        "--t-ex": args.t_ex is not None,
        "--line-width": args.line_width is not None,
    }
    if missing := [words for words, is_given in needed.items() if not is_given]:
        raise ValueError(f"A limit rests on its assumptions, so none is made for you. Give {'; '.join(missing)}.")
    if path:
        checked_suffix(path)
    observation = Observation.preset(given.pop("telescope"), **given) if args.telescope else Observation(**given)
    listed = listed_molecules(args)
    molecules = typed_molecules(args.molecules, args, labels_first=True) + ([] if listed is None else listed.tolist())
    limits, left_out = finite_limits(upper_limits(molecules, observation, **line_options(args)))
    for note in filter(None, [*limits.attrs["notes"], left_out]):
        say(note)
    if path:
        write_limits(limits, path)
        say(f"Wrote {path}")
    else:
        write_table(limits, None, _TERMINAL_COLUMNS)
    return 0
