"""Notices that the settings or the rules have changed since the views were made."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

from tracestore.settings import Settings
from tracestore.views.database import Views, get_meta, set_meta, tick

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# The code whose change makes findings stale.
_FOLDERS = ("analysis", "classify", "rules", "sdk", "settings", "util", "views")
_CODE = ("*.py", *(f"{folder}/**/*.py" for folder in _FOLDERS))


def installation_stamp(files: Iterable[str] = ()) -> str:
    """Changes when a package is installed or one of `files` is edited. It costs no import."""
    return ",".join(map(_modified, (*(folder for folder in sys.path if folder), *files)))


def is_fresh(meta: dict[str, str], settings: Settings) -> bool:
    return meta.get("stamp") == _stamp(settings, meta.get("files", "").split("\n"))


def code_fingerprint(settings: Settings) -> tuple[str, list[str]]:
    """A digest of everything that the views depend on besides the log, and the files that it covers."""
    from glob import escape, glob
    from hashlib import sha256

    from tracestore.classify.classifier import Classifier
    from tracestore.rules.engine import RuleSet

    Classifier(settings)  # Wrong settings are refused here, before any view is touched.
    own = [path for pattern in _CODE for path in glob(os.path.join(escape(_PACKAGE), pattern), recursive=True)]
    files = sorted(filter(os.path.isfile, {*own, *map(os.path.abspath, RuleSet(settings).files)}))
    digests = []
    for path in files:
        with open(path, "rb") as file:
            digests.append(sha256(file.read()).digest())
    return sha256(settings.projected.encode() + b"".join(sorted(digests))).hexdigest(), files


def adopt(views: Views, settings: Settings, fingerprint: str, files: list[str]) -> None:
    """Has every session redone, unless only the cheap stamp was out of date."""
    with views.writing() as database:
        if get_meta(database, "fingerprint") != fingerprint:
            database.execute("replace into dirty (session, clock) select session, ? from tellings", (tick(database),))
        database.execute("delete from rates")
        set_meta(database, fingerprint=fingerprint, files="\n".join(files), stamp=_stamp(settings, files))


def _stamp(settings: Settings, files: list[str]) -> str:
    return settings.projected + installation_stamp(files)


def _modified(path: str) -> str:
    try:
        return str(os.stat(path).st_mtime_ns)
    except OSError:
        return ""
