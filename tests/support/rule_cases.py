"""Sessions made in memory from a few actions, for tests of the rules and the ledger."""

import json
from dataclasses import replace

from tracestore.classify.classifier import Classifier
from tracestore.log.actions import Action
from tracestore.model import Body, Session, Step
from tracestore.rules.engine import RuleSet
from tracestore.settings import NO_SETTINGS, Settings

RESET = Action(kind="reset")


def call(tool, output="ok", outcome="ok", **arguments):
    return Action(tool=tool, input=arguments, output=output, outcome=outcome)


def prompt(text="Look into it."):
    return Action(kind="prompt", input=text)


def answer(text):
    return Action(kind="answer", output=text)


def search(*urls, query="query", **more):
    return call("web_search", json.dumps([{"url": url} for url in urls]), query=query, **more)


def read(url, text="The page.", **more):
    return call("web_fetch", text, url=url, **more)


def fail(url, text="Error: HTTP 404", **more):
    return call("web_fetch", text, "error", url=url, **more)


def think(confidence=None, **fields):
    return call("deep_think", confidence=confidence, **fields)


def verify(status, **fields):
    return call("verify", status=status, **fields)


def shell(command, output="", outcome="ok"):
    return call("bash", output, outcome, command=command)


def delegate(child):
    return replace(call("Task", "Done.", prompt="Look it up."), child=child)


def session(*actions, id="s", settings=NO_SETTINGS, **more):
    classifier, steps, turn = Classifier(settings), [], 0
    for n, a in enumerate(actions, 1):
        kind, facts, summary = classifier.classify(a)
        turn += kind == "prompt"
        own = (id, n, max(turn, 1), f"k{n}", kind, a.tool, a.outcome, a.time, a.ended, summary, facts)
        body = Body(a.input, a.output, a.details)
        steps.append(Step(*own, a.inherited, a.dropped, a.child, a.within, "log", n, body, a.parallel))
    return Session(id, id, "native", steps=steps, **more)


def judged(rule, *actions, settings=None, **more):
    """The steps that a rule flags, and then "?" if it could not check something."""
    settings = Settings(settings or {})
    findings, unchecked = RuleSet(settings).run(session(*actions, settings=settings, **more))
    assert not [entry for entry in unchecked if entry.reason.startswith("the rule failed")]
    return [finding.step for finding in findings if finding.rule == rule] + ["?"] * any(
        u.rule == rule for u in unchecked
    )


def graded(rule, *actions, settings=None, **more):
    """The severities of a rule's findings, as one string."""
    settings = Settings(settings or {})
    findings, unchecked = RuleSet(settings).run(session(*actions, settings=settings, **more))
    assert not [entry for entry in unchecked if entry.reason.startswith("the rule failed")]
    return " ".join(finding.severity for finding in findings if finding.rule == rule)
