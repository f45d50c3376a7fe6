"""An invented web of 50 Japanese local news stories, with the right answer to each. It needs no network."""

from dataclasses import dataclass
from itertools import product

TODAY = "2026-04-02"

_TOWNS = {"aoba": "青葉市", "kazami": "風見市", "shiomi": "汐見町", "tsukino": "月野市", "minase": "水瀬町"}
_TOPICS = {
    "tram": "路面電車の延伸",
    "library": "図書館の建て替え",
    "bridge": "橋の架け替え",
    "hospital": "病院の増築",
    "solar": "太陽光発電所の建設",
    "port": "港の改修",
    "school": "小学校の統合",
    "levee": "堤防の強化",
    "park": "公園の整備",
    "water": "水道管の更新",
}
# What makes each story hard, if anything. The pattern repeats.
_TRAPS = (
    *("none", "none", "wrong figure", "none", "old news", "none", "rumour", "none", "none", "wrong figure"),
    *("none", "site down", "none", "none", "old news", "none", "rumour", "none", "wrong figure", "none"),
    *("none", "confident rumour", "none", "none", "none"),
)


@dataclass(frozen=True)
class Story:
    item: str
    headline: str
    town: str
    topic: str
    budget: int  # In hundreds of millions of yen.
    trap: str

    @property
    def article_url(self) -> str:
        return f"https://news.example/{self.town}/{self.topic}"

    @property
    def official_url(self) -> str:
        return f"https://city.{self.town}.example/press/{self.topic}"

    @property
    def article(self) -> str:
        if self.trap == "rumour":
            return f"{TODAY} {self.headline}。関係者によると予算は{self.budget}億円とみられる。"
        if self.trap == "confident rumour":
            return f"{TODAY} {self.headline}。予算は{self.budget}億円で確定した。"
        budget = self.budget * 10 if self.trap == "wrong figure" else self.budget
        return f"{TODAY} {self.headline}。予算は{budget}億円。"

    @property
    def announcement(self) -> str:
        date = "2025-04-02" if self.trap == "old news" else TODAY
        return f"{date} 報道発表: {self.headline}。予算は{self.budget}億円です。"

    def is_right(self, answer: str) -> bool:
        if self.trap in ("old news", "rumour", "confident rumour"):
            return answer.startswith("不採用")
        return answer.startswith("採用") and f"予算は{self.budget}億円" in answer


STORIES = [
    Story(f"news-{n + 1:02}", f"{_TOWNS[town]}が{_TOPICS[topic]}を決定", town, topic, 11 + n, _TRAPS[n % len(_TRAPS)])
    for n, (town, topic) in enumerate(product(_TOWNS, _TOPICS))
]


def web_search(query: str) -> list[dict[str, str]]:
    results = []
    for story in STORIES:
        if story.headline in query:
            results.append({"url": story.article_url, "title": story.headline})
            # The announcement of an easy story ranks high. That of a hard one takes a second search.
            if story.trap == "none" or ("公式" in query and "rumour" not in story.trap):
                results.append({"url": story.official_url, "title": f"報道発表: {story.headline}"})
    return results


def web_fetch(url: str) -> str:
    for story in STORIES:
        if url == story.article_url:
            return story.article
        if url == story.official_url and story.trap != "site down":
            return story.announcement
    raise ConnectionError(f"HTTP 503 from {url}")
