"""A store in which the first release hid steps, by each of the ways that it had. A reread brings them back."""

import shutil

from harness import FIXTURES, everything_in, run

from tracestore.store import Store


def told(store):
    store.refresh()
    return sorted(
        (session.name, session.title, *(step.text for step in session.steps if step.text))
        for session in store.read.sessions()
    )


def test_a_reread_brings_back_what_the_store_still_holds(tmp_path):
    with Store(shutil.copytree(FIXTURES / "stores/format-1-with-losses", tmp_path / "old")) as store:
        last_run = store.read.resolve("job")
        assert (len(told(store)), store.read.findings()) == (7, [])

        assert run("rebuild", "--reread", "--store", store.location).status == 0

        assert [row[1:] for row in told(store)] == [
            ("monday", "monday", "tuesday"),
            ("go", "go", "first"),
            ("go", "go", "second"),
            ("new row",),
            ("old row",),
            ("row b",),
            ("row c",),
            ("job one", "job one"),
            ("job two", "job two"),
            ("neighbour",),
        ]
        assert [finding.rule for finding in store.read.findings()] == ["pass-without-primary-source"]
        assert store.read.session(last_run).steps[-1].text == "second"
        end = store.log.end()
        assert [
            run(*command, "--store", store.location).status for command in (["rebuild", "--reread"], ["audit"])
        ] == [0, 0]
        assert store.log.end() == end
        assert run("push", "team", "--store", store.location).status == 0
        with Store("team") as team:
            assert everything_in(team) == everything_in(store)
