"""Short sessions for tests, in the native format."""

from harness import ingested, write_lines


def log_of(*steps, path="run.jsonl"):
    """Steps belong to the session `run` unless they name another."""
    return write_lines(path, *({"tracestore": 1, "session": "run"} | step for step in steps))


def session_of(*steps):
    return next(session for session in ingested(log_of(*steps)) if session.name == "run")


def say(kind, text, **more):
    return {"kind": kind, "text": text, **more}


def fetch(url, output="", status=200, **more):
    return {"kind": "fetch", "url": url, "status": status, "output": output, **more}


def search(query, *hits):
    results = [{"url": url, "snippet": snippet} for url, snippet in hits]
    return {"kind": "search", "query": query, "output": {"query": query, "count": len(hits), "results": results}}


def digest(stories, wrong=()):
    """A prompt, a page for each story, and an answer. The stories in `wrong` give ten times their page's figure."""
    pages, parts = [], []
    for number in range(1, stories + 1):
        url, text = f"https://news.example/{number}", f"建設費は{39 + 2 * number}億円で、{300 + number}人が働く。"
        pages.append(fetch(url, f"町{number}に倉庫ができた。{text}"))
        parts.append(f"## 町{number}に倉庫\n{text.replace('億', '0億') if number in wrong else text}\n出典：{url}")
    return [say("prompt", "倉庫のニュースをまとめて"), *pages, say("answer", "\n\n".join(parts))]


WITH_SUBAGENT = (
    say("prompt", "How long is the bridge?"),
    {"kind": "delegate", "input": {"task": "Find the length"}, "child": "scout", "output": "It is 840 m long."},
    {"session": "scout", "kind": "session", "parent": "run"},
    say("prompt", "Find the length", session="scout"),
    fetch("https://city.example/bridge", "The bridge spans 840 m.", session="scout"),
    say("answer", "It is 840 m long.", session="scout"),
    say("answer", "840 m, and it cost $9 million."),
)
