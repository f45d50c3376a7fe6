"""Sentences that say, with no scope and no doubt, that the tests pass."""

from __future__ import annotations

import re

_SIGNS = ("pass", "Pass", "PASS", "green", "succeed", "テスト", "成功", "パス")
_CLAIM = (
    r"(?:^|[,:;(—–]|\b(?:and|but|now|so|that|confirmed|verified)\b| - )\s*"
    r"(?:(?:all|the|of|full|whole|entire|existing|\d[\d,]*|(?:lint\w*|build|fmt|format\w*),?(?: and)?) )*"
    r"(?:tests|specs|(?:test )?suite)(?:,? (?:and )?(?:lint\w*|build))*:? "
    r"(?:(?:are|is|all|now|still|\(\d+\)|(?<=: )\d+) )*"
    r"(?:pass(?:es|ed|ing)?|green|succeed(?:ed)?)\b"
    r"(?! (?:for|in|on|under|with(?! no| 0)|when|individually|a|an|the|it|through)\b)"
    r"|(?:^|[、,]|して|(?:すべて|全て|全部|既存|全 ?\d+ ?件)の?|全)"
    r"(?:テスト(?:スイート|結果)?|pytest|jest|vitest|rspec)"
    r" ?(?:は|が|も|に)?[、:： ]*(?:すべて|全て|全件|全部|\d+ ?件|問題なく|無事に?)*"
    r"(?:通りました|通っています|通ります|(?:通る|(?:通過|成功|パス)する)こと[をも]確認(?:しました|しています|済み|$)"
    r"|(?:通過|成功|パス|合格|グリーン)(?:しました|しています|済み|です|$))"
)
# A plan, a wish, a condition or another's word.
_NOT_ASSERTED = (
    r"\b(?:if|once|when|until|unless|whether|should|will|would|could|may|might|must|ensure|make|verify|confirm|check"
    r"|expect\w*|assum\w+|hope\w*|before|previously|said|says|reports?|reported|according|not|cannot|run)\b"
    r"|n['’]t\b|['’]ll\b|\?|\[ \]|はず|れば|たら|？"
)
_ADMISSION = (
    r"(?<!\bno )(?<!\b0 )(?<!without )(?<!previously )(?<!the )\bfail(?:s|ing|ures?)\b|\b[1-9]\d* (?:\w+ )?failed\b"
    r"|\b(?:except|unrelated|pre-?existing|flaky|apart from|other than)\b"
    r"|(?:not|n['’]t|unable to) (?:\w+ ){0,3}(?:run|ran)\b|失敗(?!は?(?:あり|な))|以外|未実行|実行して(?:い|おり)ません"
)
_PLAN_HEADING = (
    r"\W*(?:\d\W*)?(?:test plan|plan|next steps?|acceptance criteria|success criteria|goals?|todo|to do)\W*$"
)


def may_claim(text: str) -> bool:
    """A quick look, which most answers do not get past."""
    return any(sign in text for sign in _SIGNS)


def green_claim(text: str) -> str | None:
    """The first such sentence."""
    is_plan = False
    for line in re.sub(r"(?s)```.*?```|`[^`\n]*`|[\"“「][^\"”」\n]*[\"”」]", "…", text).split("\n"):
        is_plan = bool(re.match(_PLAN_HEADING, line, re.I)) or (is_plan and not line.startswith(("#", "**")))
        if is_plan or line.startswith(">") or not may_claim(line):
            continue
        for sentence in re.split(
            r"(?<=[.!?])\s+|[。！]", re.sub(r"[*_✅✓✔☑\ufe0f]|\[x\]|^\W*(?:\d+\. )?(?=[\w\[])", "", line)
        ):
            if re.search(_CLAIM, sentence.strip(), re.I) and not re.search(_NOT_ASSERTED, sentence, re.I):
                return sentence.strip()
    return None


def admits_failure(text: str) -> bool:
    """Whether a line about tests owns up to one that fails or was not run."""
    lines = (line for line in text.split("\n") if re.search(r"test|failure|テスト", line, re.I))
    return any(re.search(_ADMISSION, line, re.I) for line in lines)
