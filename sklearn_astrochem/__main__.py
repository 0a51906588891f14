"""Run the command line as ``python -m sklearn_astrochem``."""

import sys

from sklearn_astrochem.cli import main

if __name__ == "__main__":
    sys.exit(main())
