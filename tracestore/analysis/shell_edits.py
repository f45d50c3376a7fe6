"""What a command line says that it does to files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from tracestore.analysis.edits import Edit, Hunk, edits_by_patch
from tracestore.classify.coding import PATCH_START
from tracestore.classify.names import word_set
from tracestore.classify.runners import SHOWING, is_test_command
from tracestore.classify.shell import heredocs, pipelines, unquoted
from tracestore.util.paths import joined

_REDIRECT = re.compile(r"[\d&]?(>>?)(?!&)(.*)", re.DOTALL)
_LITERAL_HEREDOC = re.compile(r"""<< ?['"]\w""")
_LOOKING = SHOWING - {"git", "gh", "find", "curl", "wget"} | word_set("cd ls pwd wc stat file which test [ tree du")
_PATCHING = ("apply_patch", "applypatch")
_GIT_REWRITES = word_set(
    "checkout switch restore reset stash merge rebase pull apply am cherry-pick revert clean mv rm"
)
_REWRITING = re.compile(
    r"fmt|format|prettier|black|isort|imports|autopep8|yapf|fix|^--write$|generate|codegen|tidy|^patch$|pre-commit"
    r"|^-i\S*$|^-pi|^-delete$"
)
_ONLY_CHECKING = word_set("--check --diff --dry-run -l -d")


def edits_by_command(command: str) -> list[Edit]:
    """Patches, redirections, `sed -i`, `rm`, `mv` and `cp`, where the files are named outright."""
    edits: list[Edit] = []
    folder, texts = "", heredocs(command)
    for words in (words for stages in pipelines(command) for words in stages):
        text = texts.pop(0) if texts and any("<<" in word and word[0] not in "'\"" for word in words) else None
        if words[0] == "cd" and len(words) > 1:
            folder = joined(folder, unquoted(words[1]))
        elif words[0] in _PATCHING and PATCH_START in command:
            found = edits_by_patch(text or unquoted(words[-1]))
            edits += [_in(folder, edit) for edit in found]
        else:
            found = [edit for edit in _edits(words, text) if not re.search(r"[$*?`{]|^/dev/|^$", edit.path)]
            edits += [_in(folder, edit) for edit in found]
    return edits


def only_looks(command: str) -> bool:
    return all(words[0] in _LOOKING for stages in pipelines(command) for words in stages)


def may_change(command: str, name: str) -> bool:
    """Whether the command may have changed a file of this name in a way that `edits_by_command` does not tell."""
    for stages in pipelines(command):
        for program, *rest in stages:
            plain = [word for word in rest if word[0] not in "'\""]
            if program == "git":
                if not _GIT_REWRITES.isdisjoint(plain[:3]) and not {"-b", "-c", "list", "show"} & {*plain[1:2]}:
                    return True
            elif program in ("sed", "find") and any(word.startswith(("-i", "-exec", "-delete")) for word in plain):
                if program == "find" or name in command or re.search(r"[*$]|xargs", " ".join(plain)) or stages[1:]:
                    return True
            elif program not in _LOOKING and program not in ("gh", "find", *_PATCHING):
                tasks = (word for word in (program, *plain[:5]) if "/" not in word and "." not in word)
                if any(map(_REWRITING.search, tasks)) and _ONLY_CHECKING.isdisjoint(plain):
                    return True
                if not is_test_command([program, *rest]) and _names(program, rest, name, command):
                    return True
    return False


def _names(program: str, rest: list[str], name: str, command: str) -> bool:
    if program in ("rm", "mv", "cp", "rsync"):
        return any(
            (word.startswith(("-r", "-R", "-fr", "-a")) and "/tmp" not in command) or "*" in word for word in rest
        )
    # Running a script does not change it, but a script that is typed in may change any file that it names.
    if any(word.startswith("<<") or word in ("-c", "-e") for word in rest):
        return name in command
    return any(name in word for word in rest[1:])


def _in(folder: str, edit: Edit) -> Edit:
    return edit._replace(path=joined(folder, edit.path), moved_from=edit.moved_from and joined(folder, edit.moved_from))


def _edits(words: list[str], heredoc: str | None) -> Iterator[Edit]:
    operands, targets = [], []
    for before, word in pairwise(words):
        if before in (">", ">>", "2>", "&>"):
            targets.append((before.lstrip("2&"), unquoted(word)))
        elif redirect := _REDIRECT.fullmatch(word):
            targets += [(redirect[1], unquoted(redirect[2]))] if redirect[2] else []
        elif not word.startswith(("-", "<")) and before not in ("<<", "<", "<<-") and not _is_duplication(word):
            operands.append(unquoted(word))
    if words[0] == "tee":
        targets, operands = [(">>" if "-a" in words else ">", path) for path in operands], []
    for mode, path in targets:
        if heredoc is None or words[0] not in ("cat", "tee") or operands:
            yield Edit(path, "unknown")
        else:
            is_literal = _LITERAL_HEREDOC.search(" ".join(words)) or not re.search(r"[$`\\]|^\t", heredoc, re.M)
            yield Edit(path, "write" if is_literal and mode == ">" else "unknown", (Hunk("", heredoc + "\n"),))
    if words[0] == "rm" or (words[:2] == ["git", "rm"] and "--cached" not in words):
        yield from (Edit(path, "delete") for path in operands[words[0] == "git" :])
    elif words[0] in ("sed", "perl") and any(word.startswith(("-i", "-pi", "--in-place")) for word in words):
        scripts = max(1, words.count("-e"))
        # Of `/text/d` this much is known: a line with that text went.
        deleting = (re.fullmatch(r"/(.+)/d", operand) for operand in operands)
        hunks = tuple(Hunk(found[1], "") for found in deleting if found)
        yield from (Edit(path, "unknown", hunks) for path in [operand for operand in operands if operand][scripts:])
    elif (words[0] in ("mv", "cp") or words[:2] == ["git", "mv"]) and len(operands) == 2 + (words[0] == "git"):
        source, target = operands[-2:]
        yield Edit(joined(target, source.rpartition("/")[2]) if target.endswith(("/", ".")) else target, "unknown")
        if words[0] != "cp":
            yield Edit(source, "delete")


def _is_duplication(word: str) -> bool:
    return ">&" in word and word[0] not in "'\""
