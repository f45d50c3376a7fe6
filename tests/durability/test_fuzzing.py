"""Damaged logs give a result or a clear error. `make durability` runs many more."""

import json
import os
import random
from contextlib import suppress
from pathlib import Path

import pytest
from harness import FIXTURES, run

ROUNDS = 400 if os.environ.get("LONG_TESTS") else 12
ODD_VALUES = [
    None,
    True,
    -1,
    0.5,
    1e308,
    2**70,
    "",
    "\x1b[2J",
    "\ud83d",
    "[/x]",
    [],
    [[]],
    {},
    {"type": None},
    [None],
    "2026-13-45T99:99:99.000Z",
]


def slots(value):
    """Every (container, key) in a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def change_fields(text, chance):
    value = json.loads(text)
    for container, key in chance.sample(found := list(slots(value)), min(2, len(found))):
        if isinstance(container, dict) and chance.random() < 0.3:
            container.pop(key, None)
        else:
            container[key] = chance.choice(ODD_VALUES)
    return json.dumps(value).encode()


def mutate(data, chance):
    lines, at = data.split(b"\n"), chance.randrange(len(data))
    line = chance.randrange(len(lines))
    match chance.randrange(8):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + chance.randbytes(3) + data[at + 3 :]
        case 2:
            lines.insert(chance.randrange(len(lines)), lines[line])
        case 3:
            lines.insert(chance.randrange(len(lines)), lines.pop(line))
        case _:
            with suppress(ValueError):
                return change_fields(data, chance)
            for line in chance.sample(range(len(lines)), min(3, len(lines))):
                with suppress(ValueError):
                    lines[line] = change_fields(lines[line], chance)
    return b"\n".join(lines)


@pytest.mark.parametrize("folder", sorted((FIXTURES / "formats").iterdir()), ids=lambda folder: folder.name)
def test_no_mutation_crashes_anything(folder):
    chance = random.Random(folder.name)
    files = {path.relative_to(folder): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
    for round in range(ROUNDS):
        for name, data in files.items():
            path = Path("logs", str(round), name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(mutate(data, chance))

    # TRACESTORE_DEBUG is set, so a crash would be raised here.
    ingested = run("ingest", "logs", "--json")
    assert all(source["message"] for source in ingested.json["sources"] if source["status"] in ("failed", "skipped"))
    assert not [rule for rule in run("check", "--format", "json").json["unchecked"] if "rule failed" in rule["reason"]]
    printed = [ingested, run("sessions"), run("check"), run("sql", "select * from steps"), run("search", "e")]
    printed += [
        run("show", row["id"])
        for row in run("sql", "select id from sessions limit 10", "--json").json
        if "\0" not in row["id"]
    ]
    assert not any("\x1b" in ran.out + ran.err for ran in printed)
    assert run("audit").status == 0
