"""What every adapter promises, tried on each sample under fixtures/formats/."""

import gzip
import random
import shutil
from pathlib import Path

import pytest
from harness import FIXTURES, everything_in, store_of

from tracestore.ingest.decoding import Decoding
from tracestore.ingest.formats import MAPPING
from tracestore.ingest.linked import reread_everything
from tracestore.ingest.run import ingest
from tracestore.model import KINDS
from tracestore.sdk import Content
from tracestore.sdk.registry import adapter_class, format_names
from tracestore.store import Store

SAMPLES = sorted(sample for folder in (FIXTURES / "formats").iterdir() for sample in folder.iterdir())
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: f"{sample.parent.name}/{sample.name}")


def files_of(sample):
    """Content by the path under which a test writes it."""
    files = sorted(path for path in sample.rglob("*") if path.is_file()) or [sample]
    return {Path("logs", path.relative_to(sample.parent)): path.read_bytes() for path in files}


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def read_at_once(files):
    for path, data in files.items():
        write(path, data)
    with store_of("logs") as store:
        return everything_in(store)


def test_every_format_has_samples():
    assert {sample.parent.name for sample in SAMPLES} == set(format_names()) - {MAPPING}


@each_sample
def test_it_is_recognised_and_read_as_before(sample, snapshot):
    with store_of(sample) as store:
        sessions = list(store.read.sessions(roots_only=False))
        evidence = {path: b"".join(content.blocks()) for path, *_, content in store.read.evidence()}
        end = store.log.end()
        assert {result.status for result in reread_everything(store)} == {"unchanged"}
        assert store.log.end() == end
    assert {session.format for session in sessions} == {sample.parent.name}
    assert all(Path(path).read_bytes() == data for path, data in evidence.items())
    outline = []
    for session in sorted(sessions, key=lambda session: (session.path, session.started or "", session.name)):
        name = session.name + " (subagent)" * bool(session.parent)
        outline.append(f"{name}: {session.input_tokens} + {session.output_tokens} tokens")
        for step in session.steps:
            assert step.kind in KINDS
            assert (step.tool is None) == (step.outcome is None)
            assert 0 < step.line <= evidence[step.path].count(b"\n") + 1
            described = (step.kind, step.tool, step.outcome, step.inherited and "inherited", step.summary)
            outline.append(f"  {step.n} " + " | ".join(filter(None, described)))
    assert "\n".join(outline) == snapshot


@each_sample
def test_growing_in_pieces_and_in_any_order_gives_the_same_views(sample):
    files, chance = files_of(sample), random.Random(sample.name)
    expected = read_at_once(files)
    shutil.rmtree("logs")
    cuts = {
        path: [*sorted(chance.sample(range(len(data)), 1 + 3 // len(files))), len(data)] for path, data in files.items()
    }
    turns = [path for path in files for _ in cuts[path]]
    chance.shuffle(turns)
    with Store.temporary() as store:
        for path in turns:
            write(path, files[path][: cuts[path].pop(0)])
            ingest(store, [path])
        assert everything_in(store) == expected
        assert ingest(store, ["logs"]).counts.keys() <= {"unchanged", "skipped"}
        store.rebuild()
        assert everything_in(store) == expected


@each_sample
def test_a_decoder_can_be_fed_more_after_a_flush(sample):
    adapter, files = adapter_class(sample.parent.name)(), files_of(sample)

    def decode(flush_always):
        decoding = Decoding(adapter, [(str(path), f"s{number}") for number, path in enumerate(files)])
        for number, data in enumerate(files.values()):
            for record in adapter.records(Content(data)):
                decoding.feed([record], number)
                if flush_always and record.array is None:
                    decoding.flush()
            if not adapter.joint:
                break
        return {id: (list(draft._entries.items()), draft._usages) for id, draft in decoding.flush()._sessions.items()}

    assert decode(flush_always=True) == decode(flush_always=False)


@each_sample
def test_other_ways_of_saving_it_read_the_same(sample):
    files = files_of(sample)
    expected = read_at_once(files)
    resave = random.Random(sample.name).choice(
        [
            gzip.compress,
            lambda data: data.decode("utf-8-sig").replace("\r\n", "\n").replace("\n", "\r\n").encode("utf-16"),
        ]
    )
    assert read_at_once({path: resave(data) for path, data in files.items()}) == expected
