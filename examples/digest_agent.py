"""Writes a week of a news agent's daily digests into its home: digest_agent.py HOME baseline|thinking

It is a script and no model, and its companies and pages are invented. The logs do not say which arm wrote them.
"""

import json
import sys
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

COMPANIES = (
    *("アオバ", "イズミ", "ウルシ", "エノキ", "オグラ", "カスミ", "キヌタ", "クレハ", "ケヤキ", "コハク", "サザレ"),
    *("シグレ", "スオウ", "セキレ", "ソヨギ", "タツミ", "チドリ", "ツバキ", "テルハ", "トキワ", "ナギサ"),
)
NEWS = (
    "{}社は物流ロボットの開発に{}億円を投じる。",
    "{}社は翻訳事業を{}億円で買収した。",
    "{}社の新工場は{}億円で完成した。",
)
RUMOURS = {4, 13}
# By arm: the stories whose figure it miscopies, those that it tells again the next day, and those that it never finds.
SLIPS = {"baseline": {1, 6, 8, 11, 15, 19}, "thinking": {11}}
REPEATS = {"baseline": {0, 9}, "thinking": set()}
UNSEEN = {"baseline": set(), "thinking": {17}}

Step = dict[str, Any]


def digest(day: int, arm: str) -> Iterator[Step]:
    yield {"kind": "prompt", "text": "今日のAIニュースをまとめてください。"}
    stories = []
    yesterdays = REPEATS[arm].intersection(range(3 * day - 3, 3 * day))
    for number in sorted({*range(3 * day, 3 * day + 3), *yesterdays} - UNSEEN[arm]):
        company, amount, is_rumour = COMPANIES[number], 23 + 3 * number, number in RUMOURS
        url = f"https://{'board' if is_rumour else 'press'}.example/{number}"
        page = NEWS[number % 3].format(company, amount) + "という噂がある。" * is_rumour
        yield {"kind": "search", "query": f"{company}社 発表", "output": {"results": [{"url": url, "title": company}]}}
        yield {"kind": "fetch", "url": url, "status": 200, "output": page}
        if arm == "thinking":
            if is_rumour:
                doubt = {"item": company, "current_assessment": "掲示板にしかない", "confidence": 0.4}
                yield {"kind": "think", "tool": "deep_think", "input": doubt}
                yield {"kind": "search", "query": f"{company}社 公式", "output": {"results": []}}
            verdict = {"status": "REJECT" if is_rumour else "PASS", "primary_source_found": not is_rumour}
            yield {"kind": "verify", "tool": "verify", "input": {"item": company, "date_verified": True, **verdict}}
        if arm == "baseline" or not is_rumour:
            text = NEWS[number % 3].format(company, amount * 10 if number in SLIPS[arm] else amount)
            stories.append(f"## {company}社\n{text}\n出典：{url}")
    yield {"kind": "answer", "text": "\n\n".join(stories)}


def write_week(home: Path, arm: str) -> None:
    home.mkdir(parents=True, exist_ok=True)
    for day in range(7):
        start = datetime(2026, 9, 7 + day, 1 if arm == "thinking" else 0, tzinfo=UTC)
        session = str(uuid.uuid5(uuid.NAMESPACE_URL, start.isoformat()))
        with (home / "sessions.jsonl").open("a", encoding="utf-8") as log:
            for n, step in enumerate(digest(day, arm)):
                usage = {"usage": {"input_tokens": 2000 + 350 * n, "output_tokens": 90}} if n else {}
                head = {"tracestore": 1, "session": session, "time": (start + timedelta(seconds=4 * n)).isoformat()}
                print(json.dumps(head | step | usage, ensure_ascii=False), file=log)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[2] not in SLIPS:
        sys.exit(__doc__)
    write_week(Path(sys.argv[1]), sys.argv[2])
