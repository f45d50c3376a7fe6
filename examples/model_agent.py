"""A news agent on the official OpenAI client. It knows nothing of tracestore."""

import json
import sys

from news_web import STORIES, web_fetch, web_search
from openai import OpenAI

INSTRUCTIONS = "ニュースを公式発表で確かめ、verifyを呼んでから、採用か不採用かを答えてください。"
SITE_DOWN = STORIES[11].headline


def verify(status: str, primary_source_found: bool, date_verified: bool, claim: str) -> str:
    return "Recorded."


TOOLS = {tool.__name__: tool for tool in (web_search, web_fetch, verify)}
_TYPES = {str: {"type": "string"}, bool: {"type": "boolean"}}


def _described(name: str) -> dict:
    fields = {field: _TYPES[kind] for field, kind in TOOLS[name].__annotations__.items() if field != "return"}
    return {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": fields}}}


def research(headline: str) -> str:
    client, tools = OpenAI(), [*map(_described, TOOLS)]
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": headline}]
    while True:
        message = client.chat.completions.create(model="scripted", messages=messages, tools=tools).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            try:
                result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            except ConnectionError as error:
                result = f"Error: {error}"
            text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": text})


if __name__ == "__main__":
    print(research(sys.argv[1] if sys.argv[1:] else SITE_DOWN))
