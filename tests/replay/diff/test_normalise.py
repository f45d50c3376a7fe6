import pytest

from tracestore.replay.diff.normalise import steady_fields, steady_text
from tracestore.secrets import mask


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("cat /tmp/pytest-of-ann/pytest-3/out.md", "cat /private/var/folders/x1/T/job/out.md"),
        ("/tmp/tmpk3x9a_.json", "/tmp/tmpqq.json"),
        (r"C:\Users\ann\AppData\Local\Temp\a1\out.md", "/tmp/b2/out.md"),
        ("/home/ann/news/a.md", "/Users/bo/news/a.md"),
        ("記事3f2b8c1e-0000-4000-8000-0123456789abを更新", "記事aaaaaaaa-1111-4111-8111-ba9876543210を更新"),
        ("since 2026-05-03T10:00:01.5Z", "since 2026-05-04 11:30:00"),
        ("http://127.0.0.1:4001/a", "http://127.0.0.1:52000/a"),
        ('<<<EXTERNAL_UNTRUSTED_CONTENT id="x1">>>\nHi\n<<<END_EXTERNAL_UNTRUSTED_CONTENT id="x1">>>', "Hi"),
    ],
)
def test_what_varies_between_recordings_is_taken_out(a, b):
    assert steady_text(a) == steady_text(b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("/tmp/job/draft.md", "/tmp/job/final.md"),
        ("site/tmp/a", "site/tmp/b"),
        ("2026-05-03", "2026-05-04"),
        ("sleep 5s", "sleep 50s"),
        ("card 4000123412341234", "card 4000123412349999"),
        ("https://city.example/a/0123456789abcdef0123", "https://city.example/a/fedcba98765432100123"),
        ("https://city.example/home/ann", "https://city.example/home/bo"),
    ],
)
def test_what_the_agent_chose_stays(a, b):
    assert steady_text(a) != steady_text(b)


def test_results_lose_their_timings_and_arguments_do_not():
    value = {"timeout_ms": 5.0, "request_id": "r1", "order": {"id": 7, "lines": [{"sku": "a"}]}}
    assert dict(steady_fields("", value)) == {"order.id": 7, "order.lines.1.sku": "a", "timeout_ms": 5}
    assert dict(steady_fields("result", value, result=True)) == {"result.order.lines.1.sku": "a"}


def test_a_secret_that_holds_an_id_can_still_be_masked():
    assert mask(steady_text("sk-" + "Zq7-0123456789abcdef-TailOfTheKey9")) == "sk-********"
