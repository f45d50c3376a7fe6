"""Small logs for the tests of the store itself."""

RUN = "5b1d2c3e-0000-4000-8000-00000000000a"
OTHER_RUN = "5b1d2c3e-0000-4000-8000-00000000000b"


def prompt(text, session=RUN, **more):
    return {"session": session, "kind": "prompt", "text": text, **more}


def call(id, session=RUN, output="done", **more):
    return {
        "session": session,
        "id": id,
        "kind": "tool",
        "tool": "lookup",
        "input": {"n": id},
        "output": output,
        **more,
    }


def pending(id, session=RUN):
    return call(id, session, output=None, outcome="pending")


def false_pass(session=RUN):
    return {"session": session, "kind": "verify", "input": {"status": "PASS", "primary_source_found": False}}


def calls(count, session=RUN):
    return [call(f"c{number}", session) for number in range(count)]


def claude_turn(session, number, tokens=100):
    """A prompt and its answer in Claude Code's format, whose forks copy records under a new session id."""

    def record(role, offset, message):
        return {
            "type": role,
            "sessionId": session,
            "uuid": f"7c000000-0000-4000-8000-{number * 2 + offset:012}",
            "parentUuid": None,
            "timestamp": f"2026-03-01T09:{number:02}:0{offset}.000Z",
            "message": {"role": role, **message},
        }

    answer = {
        "id": f"msg_{number}",
        "model": "claude-sonnet-4-5",
        "content": [{"type": "text", "text": f"answer {number}"}],
        "usage": {"input_tokens": tokens, "output_tokens": 10},
    }
    return [record("user", 0, {"content": f"question {number}"}), record("assistant", 1, answer)]


def topics(store, after=0):
    return [event.topic for _, event in store.log.scan(after)]


def keys(store, session=RUN):
    store.refresh()
    return [row["key"] for row in store.read.sql("select key from steps where session = ? order by n", [session])]


def files_holding(folder, marker):
    """The store's files in which `marker` can be found, also inside any zstd frame."""
    import zstandard

    def holds(data):
        start = data.find(b"\x28\xb5\x2f\xfd")
        while start >= 0:
            try:
                if marker in zstandard.ZstdDecompressor().decompressobj().decompress(data[start : start + 8192]):
                    return True
            except zstandard.ZstdError:
                pass
            start = data.find(b"\x28\xb5\x2f\xfd", start + 1)
        return marker in data

    return [path.name for path in folder.rglob("*") if path.is_file() and holds(path.read_bytes())]


def stored_bytes(store):
    """All that a folder store's files hold, with each event's frame unpacked."""
    from pathlib import Path

    from tracestore.log.compression import decompress

    frames = [event.parts()[1] for _, event in store.log.scan() if not event.erased]
    files = [path.read_bytes() for path in Path(store.folder).iterdir()]
    return b"\n".join([*files, *map(decompress, filter(None, frames))])
