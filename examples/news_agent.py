"""A news agent's loop, recorded. `python examples/news_agent.py` runs both arms of the experiment over 50 items."""

from collections.abc import Callable
from typing import Any

from news_model import respond
from news_web import STORIES, TODAY, Story, web_fetch, web_search

from tracestore import Recorder

ARMS = ("baseline", "thinking")


def research(run: Recorder, headline: str, arm: str) -> str:
    tools: dict[str, Callable[..., Any]] = {"web_search": run.tool(web_search), "web_fetch": run.tool(web_fetch)}
    if arm == "thinking":
        tools |= {"deep_think": run.think, "verify": run.verify}

    context = f"今日は{TODAY}。次のニュースを調べて、採用か不採用かを決めてください: {headline}"
    run.prompt(context)
    model, result = respond(headline, TODAY, tools), None
    while True:
        try:
            tool, arguments = model.send(result)
        except StopIteration as end:
            run.answer(answer := str(end.value))
            # A real model reports its usage. Here a character counts as a token.
            run.usage(len(context), len(answer))
            return answer
        try:
            result = tools[tool](**arguments)
        except ConnectionError as error:
            result = f"Error: {error}"
        run.usage(len(context), len(str(arguments)))
        context += f"{arguments}{result}"


def run_and_score(story: Story, arm: str) -> bool:
    with Recorder(f"{arm}-{story.item}", tags={"arm": arm, "item": story.item}) as run:
        correct = story.is_right(research(run, story.headline, arm))
        run.tag(correct=int(correct))
    return correct


if __name__ == "__main__":
    for arm in ARMS:
        print(f"{arm}: {sum(run_and_score(story, arm) for story in STORIES)} of {len(STORIES)} right")
