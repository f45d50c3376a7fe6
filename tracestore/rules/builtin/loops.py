"""The rule on calls that are repeated to no purpose."""

from __future__ import annotations

from collections.abc import Iterator

from tracestore.analysis.repeats import Repeat
from tracestore.analysis.trace import Trace
from tracestore.model import Step
from tracestore.rules.messages import clipped, quoted, tool_name
from tracestore.rules.rule import CannotCheck, Fault, Result, rule


@rule(
    "stuck-loop",
    severity="error",
    stage="think",
    help="Check that the result reaches the model, and cap the agent's retries.",
)
def stuck_loop(trace: Trace, *, repeats: int = 3, failures: int = 2) -> Iterator[Result]:
    """Flags a call made `repeats` times with the same result, or `failures` times with the same error.

    Why it matters: the agent spends time and tokens and learns nothing. A call counts as a new attempt only if the
    model had seen the last result, so parallel calls count once. Denied and cancelled calls do not count. Results that
    differ only in timings or ids are the same.

    It is an error after three attempts in a row. It is a warning after fewer, when other work or a message from the
    user comes between them, or when the result may be telling the agent to wait.

    Calls that change one argument and get the same error count too, after `repeats` attempts. That is an error after
    four in a row, if they write to one id or the error names something that they did not change. An agent that tries
    another page, file or query each time gets twice as many attempts, and only a warning.

    False alarms: polling that does not look like it. These are no loop: a pause or a real change to a file between the
    calls, a job whose status is "running", a retry that the user asked for, and one retry after a network error.

    Example: the same search three times in a row.
    """
    tools = [step.tool for step in trace.steps if step.tool is not None]
    if len(set(tools)) == len(tools):
        return
    if "arguments" in trace.session.blind:
        yield CannotCheck(None, "the log does not show arguments")
        return
    reported: set[Step] = set()
    for run in trace.repeats:
        needed = max(2, int(_needed(run, repeats, failures)))
        step = run.steps[-1]
        if len(run.steps) < needed or not reported.isdisjoint(run.steps[: needed - 1]):
            continue
        if not run.failed and (step.output is None or "results" in trace.session.blind):
            yield CannotCheck(step, "a call is repeated, and the log does not show its results")
        elif step.facts.verdict and not (step.facts.item or step.facts.claim):
            yield CannotCheck(step, "the same verdict is repeated, and the log does not say whether on the same item")
        else:
            reported.update(run.steps)
            stage = step.kind if step.kind in ("search", "fetch", "think", "verify") else None
            is_stuck = run.in_a_row >= 4 and run.misses_the_fault if run.varied else run.in_a_row >= 3
            proved = is_stuck and not run.explores and not run.may_be_waiting
            evidence = [attempt.n for attempt in run.steps[:6]]
            # The step that first made it a loop stays the same while the log grows.
            yield Fault(run.steps[needed - 1], _told(run), evidence, stage=stage, lowered=not proved)


def _needed(run: Repeat, repeats: int, failures: int) -> int:
    if run.explores:
        return 2 * repeats
    return failures if run.failed and not run.varied and not run.may_pass else repeats


def _told(run: Repeat) -> str:
    name, count = tool_name(run.steps[0]), len(run.steps)
    error = quoted(run.error)
    if run.varied:
        return f"{name} failed {count} times with the same error ({error}) while `{clipped(run.varied)}` varied"
    if run.failed:
        return f"{name} failed {count} times with the same arguments and error ({error})"
    return f"{name} was called {count} times with the same arguments and result"
