import pytest
from rule_cases import call, session, shell

from tracestore.analysis.effects import Effects

SHOP = "https://shop.example/v1/orders/7"


@pytest.mark.parametrize(
    ("action", "effect"),
    [
        (call("http_request", method="DELETE", url=SHOP), "delete"),
        (call("http_delete", url=SHOP), "delete"),
        (call("http_request", method="patch", url=SHOP, body={"paid": True}), "update"),
        (call("http_request", method="POST", url="https://chat.example/v1/spaces/A/messages", body="hi"), "send"),
        (shell(f"curl -sXDELETE {SHOP}"), "delete"),
        (shell(f"cd /tmp && curl --request PUT {SHOP} -d n=1"), "update"),
        (shell(f"Invoke-RestMethod -Method Delete -Uri {SHOP}"), "delete"),
        (shell("curl -X POST https://chat.example/api/webhooks/1/test-search"), "send"),
        (shell("curl -X POST -d text=hi https://talk.example/v2/rooms/9/messages"), "send"),
        (shell('curl -X POST "$TEAM_WEBHOOK" -d "$BODY"'), "send"),
        (shell("curl -X POST http://127.0.0.1:5678/webhook/news -d '{}'"), "send"),
        (call("http_request", method="GET", url="https://chat.example/api/webhooks/1"), None),
        (shell("""curl -X POST https://api.example/search -d '{"query": "DELETE a webhook"}'"""), None),
        (shell("curl https://api.example/v1/messages -d @request.json"), None),
        (shell(f"echo 'curl -X DELETE {SHOP}'"), None),
    ],
)
def test_what_a_request_risks(action, effect):
    (step,) = session(action).steps
    assert Effects().risked(step) == effect
    assert Effects(harmless=(step.tool,)).risked(step) is None


def test_text_sent_to_a_chat_is_put_before_a_reader():
    (step,) = session(shell("""curl https://chat.example/v1/spaces/A/messages -d '{"text": "It opens."}'""")).steps
    assert Effects().of(step) == "send"
