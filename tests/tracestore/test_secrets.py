import json

import pytest

from tracestore.secrets import find_secrets, mask, mask_bytes, mask_value

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "Qv7Lm2Xc9Rt4Bn8Zp3Kd6Hs1Wy5Jf0Ga7Ue2Ti9Ob4"
SECRETS = [
    *(prefix + RANDOM for prefix in ("sk-ant-api03-", "sk-proj-", "ghp_", "AIza", "xoxb-12-", "hf_", "Bearer ")),
    "AKIA" + RANDOM[:16].upper(),
    f"eyJ{RANDOM[:12]}.eyJ{RANDOM}.{RANDOM}",
    f"123456789:AA{RANDOM}",
    f"https://hooks.slack.com/services/T0123ABCD/B0123ABCD/{RANDOM}",
    f"export BRAVE_API_KEY={RANDOM}",
    json.dumps({"clientSecret": RANDOM}),
    f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n{RANDOM}\n-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("secret", SECRETS, ids=lambda secret: secret[:10])
def test_a_secret_is_found_and_masked_in_text_and_in_json(secret):
    text = f"設定:\n{secret}\nend"
    data = json.dumps({"output": text}).encode()
    masked = mask_bytes(data)
    (found,) = find_secrets(data)
    for shown in (mask(text), json.loads(masked)["output"], found.masked):
        assert RANDOM[2:12].lower() not in shown.lower()
    assert len(masked) == len(data) and mask(text).endswith("\nend")


@pytest.mark.parametrize(
    "text",
    [
        "https://news.example/sk-hynix-starts-shipping-its-hbm4-memory-chips",
        "task-0123456789abcdef0123456789",
        'api_key = os.environ["SERVICE_API_KEY"]',
        '{"input_tokens": 12345678, "password": null}',
        "half an emoji \ud83d",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert mask(text) == text


def test_placeholders_are_not_reported():
    assert not list(find_secrets(b"sk-" + b"x" * 40 + b" Bearer YOUR_ACCESS_TOKEN_GOES_HERE"))


def test_passwords_and_values_by_key_name():
    assert mask("postgresql://me:hunter22@db.example/x") == "postgresql://me:********@db.example/x"
    value = {"headers": [{"Authorization": "abc"}], "max_tokens": 5, "apiKey": "short"}
    assert mask_value(value) == {"headers": [{"Authorization": "********"}], "max_tokens": 5, "apiKey": "********"}
