import pytest

from tracestore.classify.classifier import Classifier
from tracestore.classify.refusals import users_words
from tracestore.log.actions import Action
from tracestore.settings import NO_SETTINGS

DECLINED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


@pytest.mark.parametrize(
    ("output", "outcome", "not_run"),
    [
        (DECLINED, "error", "denied"),
        ("Permission to use Bash with command rm -r out has been denied.", "error", "denied"),
        ("exec command rejected by user", "cancelled", "denied"),
        ("[Operation Cancelled] Reason: User denied execution.", "cancelled", "denied"),
        ('Error: the user rejected tool "bash"', "error", "denied"),
        ("The user rejected permission to use this specific tool call.", "error", "denied"),
        ("The user has declined to run this tool.", "error", "denied"),
        ("[Request interrupted by user for tool use]", "error", "cancelled"),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", "error", "cancelled"),
        (None, "cancelled", "cancelled"),
        ("Permission denied (publickey).", "error", None),
        ("Exit code 1\nThe user denied this operation.", "error", None),
        (DECLINED, "ok", None),
    ],
)
def test_a_hosts_refusal_is_told_from_a_failure(output, outcome, not_run):
    action = Action(tool="Bash", input={"command": "make"}, output=output, outcome=outcome)
    assert Classifier(NO_SETTINGS).classify(action)[1].not_run == not_run


def test_the_users_own_words_are_kept_apart_from_the_hosts():
    assert users_words(f"{DECLINED} To tell you how to proceed, the user said:\n別の方法で", None) == "別の方法で"
    assert users_words(DECLINED, None) is None
    assert users_words("Not on main.", {"status": "denied"}) == "Not on main."
