"""Paths as a log spells them. They are another machine's, so the file system is never asked."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from tracestore.util.patterns import lazy

_ABSOLUTE = lazy(r"[/~]|[A-Za-z]:[/\\]", re.NOFLAG)
# REPO/.worktrees/NAME, REPO/.claude/worktrees/NAME and REPO.worktrees/NAME.
_WORKTREE = lazy(r"(?:/\.[\w-]+/|/\.?|[._-])worktrees?/.+", re.NOFLAG)
# Codex and Cursor keep the worktrees of all repositories in the home folder, under the repository's name.
_KEPT_APART = lazy(r"(.*/\.codex/worktrees)/[^/]+(/[^/]+)|(.*/\.cursor/worktrees)(/[^/]+)", re.NOFLAG)


def folder_of(tags: Mapping[str, Any]) -> str:
    """The folder that a session worked in, or "" where the log does not say."""
    return folder.rstrip("/\\") if isinstance(folder := tags.get("cwd"), str) else ""


def project_of(tags: Mapping[str, Any]) -> str | None:
    """The tag `project`, else the repository's folder, which its worktrees share."""
    if isinstance(named := tags.get("project"), str):
        return named
    folder = folder_of(tags).replace("\\", "/")
    if found := _KEPT_APART.match(folder):
        return "".join(filter(None, found.groups()))
    return _WORKTREE.sub("", folder, count=1) or folder or None


def is_absolute(path: str) -> bool:
    return _ABSOLUTE.match(path) is not None


def joined(folder: str, path: str) -> str:
    """One spelling for each file."""
    return posixpath.normpath((path if is_absolute(path) or not folder else f"{folder}/{path}").replace("\\", "/"))


def relative(path: str, folder: str) -> str:
    """A path outside the folder stays as it is."""
    inside = folder and path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("/", "\\")
    return path[len(folder) + 1 :] if inside else path


def shortened(path: str, width: int) -> str:
    """Cut at the front, so that the file's name stays."""
    if len(path) <= width:
        return path
    tail = path[len(path) - max(1, width - 1) :]
    return "…" + tail[max(0, tail.find("/")) :]
