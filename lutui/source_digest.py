"""A digest of source code, for caches that an edit or an upgrade must not outlive."""

import hashlib
import os
import sys
from functools import cache
from pathlib import Path


@cache
def source_digest(module: str = "lutui") -> bytes:
    """Of the whole package that the module is in, or of its one file if it is in none."""
    top = sys.modules.get(module.partition(".")[0])
    folders = map(Path, getattr(top, "__path__", ()))
    files = sorted((file for folder in folders for file in folder.rglob("*.py")), key=Path.as_posix)
    digest = hashlib.sha256()
    try:
        for file in files or [Path(getattr(top, "__file__", None) or "")]:
            digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    except OSError:  # nothing would show an edit, so nothing may be used again
        return os.urandom(32)
    return digest.digest()
