"""Ingest of research runs with the rules on articles and without them, and how their time grows with the text."""

from __future__ import annotations

import argparse
import random
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import orjson
from ingest import TRACESTORE, made_up_home, size_of

from tracestore.rules.builtin import articles
from tracestore.rules.engine import rules_in

RULES = [*(rule.id for rule in rules_in(articles)), "duplicate-story"]
KANJI = "経済産業技術開発研究企業市場製品政府計画通信電力半導体自動車医療教育金融投資生産販売輸出環境地域交通建設農水"
SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]


class Page(NamedTuple):
    url: str
    text: str
    story: str  # A true account of it, in Japanese.


class Writer:
    """Pages in Japanese and English, with a figure in every other sentence."""

    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.japanese = [self._japanese_sentence() for _ in range(4000)]
        self.english = [self._english_sentence() for _ in range(4000)]

    def _word(self) -> str:
        return "".join(self.chance.choices(SYLLABLES, k=self.chance.randint(1, 4)))

    def _compound(self) -> str:
        return "".join(self.chance.choices(KANJI, k=self.chance.choice((2, 2, 4))))

    def _japanese_sentence(self) -> str:
        n = self.chance.randint(2, 990)
        figure = self.chance.choice((f"{n}件の", f"{n / 10}%の", f"{n}万円の", f"{n % 12 + 1}月の", "", "", "", ""))
        words = [self._compound() for _ in range(6)]
        return "{}の{}について、{}は{figure}{}を{}に向けて{}している。".format(*words, figure=figure)

    def _english_sentence(self) -> str:
        n = self.chance.randint(2, 990)
        figure = self.chance.choice((f"{n} ", f"{n / 10}% of ", f"${n},000 in ", "two ", "", "", "", ""))
        words = [self._word() for _ in range(10)]
        return "The {} {} of {} has {} {figure}{} for the {} {}, and {} {} with {}. ".format(*words, figure=figure)

    def page(self, size: int) -> Page:
        chance, name = self.chance, (self._word() + self._word() + "ra").title()
        amount, users, growth = chance.randint(11, 99), chance.randint(10_000, 99_999), chance.randint(101, 999) / 10
        quotation = f"{self._compound()}の{self._compound()}をこれからも進めていきたい"
        story = f"{name}は12月24日、{amount}億ドルを調達したと発表した。"
        story += f"利用者は約{round(users, -3):,}人で、売上高は{growth}%増えた。"
        story += f"同社は「{quotation}」と述べた。"
        if chance.random() < 0.5:
            lead = f"2026年12月24日\n{name}は{amount}億ドルを調達した。"
            lead += f"利用者は{users:,}人、売上高は{growth}%増。「{quotation}」。"
            rest = chance.choices(self.japanese, k=size // 105)
            story += "".join(chance.sample(rest, 4))
        else:
            lead = f"Dec. 24, 2026\n{name} has raised ${amount / 10}B. "
            lead += f"It has {users:,} users, and sales grew {growth}%. "
            rest = chance.choices(self.english, k=size // 90)
            story += "".join(f"{self._compound()}についても、今後の方針を示した。" for _ in range(5))
        paragraphs = ("".join(rest[at : at + 4]) for at in range(0, len(rest), 4))
        return Page(f"https://{name.lower()}.example/news", "\n".join([lead, *paragraphs]), story)


def wrapped(text: str) -> str:
    mark = 'EXTERNAL_UNTRUSTED_CONTENT id="1">>>'
    return f"<<<{mark}\nSource: Web\n---\n{text}\n<<<END_{mark}"


def research_run(writer: Writer, page_size: int, pages: int, stories: int, n: int) -> Iterator[dict[str, Any]]:
    """An OpenClaw session that ends in a digest. One in ten has a wrong figure, and one short one in five no link."""
    chance = writer.chance
    read = [writer.page(page_size) for _ in range(pages)]
    told, cites = chance.sample(read, stories), stories > 3 or chance.random() < 0.8
    digest = "\n\n".join(f"## {k}.\n{page.story}" + f"\n出典：{page.url}" * cites for k, page in enumerate(told, 1))
    digest = digest.replace("億ドル", "0億ドル", chance.random() < 0.1)
    listing = [{"url": page.url, "snippet": wrapped(page.text[:100])} for page in read]
    calls: list[tuple[str, Any, Any]] = [("web_search", {"query": "AI 資金調達"}, {"results": listing})]
    for page in read:
        calls.append(("web_fetch", {"url": page.url}, {"url": page.url, "status": 200, "text": wrapped(page.text)}))
    calls += [("verify", {"item": page.url, "claim": page.story[:40], "status": "PASS"}, "Recorded.") for page in told]
    messages: list[dict[str, Any]] = [{"role": "user", "content": "今日のAIニュースをまとめてください。"}]
    for name, arguments, result in calls:
        id = f"call_{chance.getrandbits(64):x}"
        call = {"type": "toolCall", "id": id, "name": name, "arguments": arguments}
        content = [{"type": "text", "text": orjson.dumps(result).decode()}]
        messages.append({"role": "assistant", "content": [call], "stopReason": "toolUse"})
        messages.append({"role": "toolResult", "toolCallId": id, "toolName": name, "content": content})
    messages.append({"role": "assistant", "content": [{"type": "text", "text": digest}], "stopReason": "stop"})
    # Each at its own time, so that its stories are held against those before it.
    when = {"timestamp": (datetime(2026, 12, 25, tzinfo=UTC) + timedelta(minutes=5 * n)).isoformat()}
    yield {"type": "session", "version": 4, "id": str(uuid.UUID(int=chance.getrandbits(128))), **when}
    parent = None
    for message in messages:
        id = f"{chance.getrandbits(32):08x}"
        yield {"type": "message", "id": id, "parentId": parent, "message": message, **when}
        parent = id


def write_logs(folder: Path, runs: int, page_size: int = 20_000, pages: int = 10, stories: int = 3) -> Path:
    writer = Writer(random.Random(0))
    folder.mkdir()
    for n in range(runs):
        records = research_run(writer, page_size, pages, stories, n)
        (folder / f"{n}.jsonl").write_bytes(b"".join(orjson.dumps(record) + b"\n" for record in records))
    return folder


def ingest_seconds(logs: Path, home: Path, rules_on: bool) -> float:
    environment = made_up_home(home)
    (home / "tracestore.toml").write_text("".join(f'[rules.{id}]\nseverity = "off"\n' for id in RULES if not rules_on))
    started = time.perf_counter()
    subprocess.run([TRACESTORE, "ingest", logs], env=environment, cwd=home, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    query = [TRACESTORE, "sql", "select rule from findings", "--json"]
    rows = orjson.loads(subprocess.check_output(query, env=environment, cwd=home))
    print(f"  {seconds:.1f} s, findings: {dict(Counter(row['rule'] for row in rows if row['rule'] in RULES))}")
    return seconds


def mean_seconds(home: Path, *kinds: tuple[Path, bool]) -> list[float]:
    """Of five runs of each kind. They take turns, since a machine's speed drifts."""
    rounds = [[ingest_seconds(logs, home, rules_on) for logs, rules_on in kinds] for _ in range(5)]
    return [*map(fmean, zip(*rounds, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        logs = write_logs(scratch / "runs", runs)
        print(f"{runs:,} runs of ten pages, {size_of(logs) / 1e6:,.0f} MB")
        without, with_rules = mean_seconds(scratch / "home", (logs, False), (logs, True))
        print(f"  ingest: {with_rules:.1f} s with the rules, {without:.1f} s without: {with_rules / without:.2f} times")
        print("The same amount of text, in runs with 10 and with 100 pages and cited stories")
        shapes = (write_logs(scratch / f"{size}", 1000 // size, pages=size, stories=size) for size in (10, 100))
        small, large = mean_seconds(scratch / "home", *((logs, True) for logs in shapes))
        print(f"  ingest: {small:.1f} s and {large:.1f} s: {large / small:.2f} times")
    if with_rules > 2 * without:
        sys.exit("the rules more than double the time of ingest")


if __name__ == "__main__":
    main()
