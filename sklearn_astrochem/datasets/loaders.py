"""The published inventories."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem._files import cache_folder
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.table.columns import TARGET
from sklearn_astrochem.table.dataset import as_dataset

TMC1_PATH = Path(__file__).with_name("tmc1.csv")
ORION_KL_FILE = "orionkl_parameters_xclass.csv"
ORION_KL_URL = (
    "https://raw.githubusercontent.com/HumbleSituation164/orion-kl-ml-main/"
    f"8266aba4080d0fb2028a131ec55d9197cfd61a1f/data/raw/{ORION_KL_FILE}"
)
ORION_KL_SHA256 = "39d64b10248fc7b8d1158db148ea3976893079ca8c0300f0de7d4ed5314b326d"

_ORION_KL_COLUMNS = {
    "Molecule": "species",
    "SMILES": "smiles",
    "Environment": "environment",
    "T_rot": "t_rot",
    "v_lsr": "v_lsr",
    "dv": "line_width",
    "Excited State": "vibrational_state",
    "Isotopologue": "isotopologue",
}
# The right structure for each label that is printed, somewhere, with a wrong one.
_ORION_KL_CORRECTIONS = {"CH3OD_A": "CO[2H]", "CH3OD_E": "CO[2H]", "H2(13^C)O": "[13CH2]=O", "HCS+": "C#[S+]"}

_ORION_KL = (
    "Orion KL: 172 measurements in five environments, by Crockett et al. 2014, as tabulated by "
    "Scolati et al. 2023 (doi:10.5281/zenodo.7675609)."
)
_TMC1 = (
    "TMC-1: published column densities, each with its reference. A model transcribed the figures and assigned the "
    "structures, which are checked against each formula and charge. The 2021 edition is as listed by Toru Shay et al. "
    "2025 (ApJ 985, 123), with OCS from Lee et al. 2021 (ApJL 917, L6). The later rows are mostly as listed by "
    "El-Kholy & Hayman 2026 (github.com/rehamelkholy/TMC-1, CC BY 4.0), and about half were checked against the "
    "papers' abstracts. The 2027 edition is mostly as listed by Vargas Wilches & Molpeceres 2026 (arXiv:2610.30842), "
    "which cites no papers. Two lists' values for one molecule often differ by 0.2 dex, and sometimes by 1."
)
_TMC1_EDITIONS = (2021, 2026, 2027)
_RETRIES, _TIMEOUT = 2, 30  # seconds


def load_tmc1(*, edition: int = 2027, limits: bool = False, return_X_y: bool = False) -> Any:
    """Load the bundled inventory of the dark cloud TMC-1.

    The figures are published measurements. A model transcribed them and assigned the structures,
    which are checked against each formula and charge. ``DESCR`` has the credits.

    Parameters
    ----------
    edition : {2027, 2026, 2021}, default=2027
        The latest list to use. A later list's row replaces an earlier one for that species.
    limits : bool, default=False
        Whether to add the upper limits, which the target then carries. Only ColumnDensityRegressor can fit those.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.

    Returns
    -------
    Bunch
        ``data`` (a DataFrame), ``target`` (log10 column density in cm^-2), ``frame`` (both, with plain
        values and a ``limit`` column), ``feature_names`` and ``DESCR``.

    Examples
    --------
    >>> X, y = load_tmc1(return_X_y=True)
    >>> len(X), list(X.columns)
    (183, ['species', 'smiles', 'reference'])
    """
    if edition not in _TMC1_EDITIONS:
        raise ValueError(f"edition must be one of {list(_TMC1_EDITIONS)}, not {edition!r}.")
    frame = pd.read_csv(TMC1_PATH, encoding="utf-8", keep_default_na=False)
    frame = frame[frame["edition"] <= edition].drop(columns="edition").replace({"limit": {"": "none"}})
    frame = frame[~frame["smiles"].duplicated(keep="last")]
    if not limits:
        frame = frame[frame["limit"] == "none"].drop(columns="limit")
    return as_dataset(frame, _TMC1, return_X_y)


def fetch_orion_kl(
    *,
    data_home: str | os.PathLike[str] | None = None,
    corrected: bool = True,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> Any:
    """Load the Orion KL inventory of Scolati et al. 2023, downloading it once.

    Parameters
    ----------
    data_home : str or path, optional
        The folder that holds the file or is to receive it. By default
        ``SKLEARN_ASTROCHEM_DATA``, or else the user's cache folder.
    corrected : bool, default=True
        Whether to mend four wrong structures and derive the isotopologue flag from the
        structure, or return the table as published.
    download_if_missing : bool, default=True
        If False, a missing file is an error.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.

    Returns
    -------
    Bunch
        As for `load_tmc1`.
    """
    raw = pd.read_csv(_verified(orion_kl_path(data_home), download_if_missing))
    frame = raw[list(_ORION_KL_COLUMNS)].rename(columns=_ORION_KL_COLUMNS)
    if corrected:
        frame["smiles"] = frame["species"].map(_ORION_KL_CORRECTIONS).fillna(frame["smiles"])
        frame["isotopologue"] = [int(one.is_isotopologue) for one in read_molecules(frame).per_row()]
    frame[TARGET] = np.log10(raw["N_tot"].astype(float))
    return as_dataset(frame, _ORION_KL, return_X_y)


def orion_kl_path(data_home: str | os.PathLike[str] | None) -> Path:
    """Return where the Orion KL file is kept."""
    folder = data_home or os.environ.get("SKLEARN_ASTROCHEM_DATA") or cache_folder()
    return Path(folder).expanduser() / ORION_KL_FILE


def _verified(path: Path, download: bool) -> Path:
    import pooch

    advice = f"Download {ORION_KL_URL} and save it as {path}, or name its folder in SKLEARN_ASTROCHEM_DATA."
    if path.exists():
        if hashlib.sha256(path.read_bytes()).hexdigest() != ORION_KL_SHA256:
            raise OSError(f"{path} is not the published Orion KL file: its SHA-256 hash differs. {advice}")
    elif not download:
        raise FileNotFoundError(f"The Orion KL file is missing. {advice}")
    else:
        try:
            registry, urls = {ORION_KL_FILE: ORION_KL_SHA256}, {ORION_KL_FILE: ORION_KL_URL}
            store = pooch.create(path.parent, "", registry=registry, urls=urls, retry_if_failed=_RETRIES)
            store.fetch(ORION_KL_FILE, downloader=pooch.HTTPDownloader(timeout=_TIMEOUT))
        except (OSError, ValueError) as error:
            cause = "what arrived has the wrong hash" if isinstance(error, ValueError) else type(error).__name__
            raise OSError(f"Cannot fetch the Orion KL file ({cause}). {advice}") from error
    return path
