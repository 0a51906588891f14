"""Writing a file whole or not at all, and the folder for what is downloaded or calculated."""

import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

import platformdirs


def write_whole(path: Path, data: bytes) -> None:
    """Write beside `path`, then move into place, so that a failure leaves the old file. Its mode is kept."""
    target = path.resolve()  # A link stays a link.
    # A draft in a private temporary folder would keep that folder's permissions on Windows.
    draft = target.with_name(f".writing-{uuid.uuid4().hex}")
    try:
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def cache_folder() -> Path:
    """Return the folder that ``SKLEARN_ASTROCHEM_CACHE`` names, or else this package's in the user's cache."""
    return Path(
        os.environ.get("SKLEARN_ASTROCHEM_CACHE") or platformdirs.user_cache_dir("sklearn-astrochem")
    ).expanduser()
