"""Regenerates screenshot.svg, the README's picture of the demo's wrong figure: python docs/screenshot.py"""

import asyncio
import html
import os
import re
from importlib import resources
from pathlib import Path

from rich.cells import cell_len

from tracestore.ingest.run import ingest
from tracestore.store import Store
from tracestore.tui.app import TracestoreApp
from tracestore.tui.look import DARK
from tracestore.tui.start import first_screen

SIZE = (120, 23)
CELL_WIDTH = 12.2


async def capture(store):
    screen = first_screen(store, store.read.resolve("wrong-figure"))
    app = TracestoreApp(lambda: [screen], store)
    app.theme = DARK.name
    async with app.run_test(size=SIZE) as pilot:
        await settled(pilot, screen)
        await pilot.press("w")
        await settled(pilot, screen)
        return app.export_screenshot(title="tracestore tui wrong-figure", simplify=True)


async def settled(pilot, screen):
    await pilot.pause()
    while screen.busy:
        await pilot.pause()
    await pilot.pause()


def tidied(svg):
    """With no font to download, the same ids in every run, and each wide character in its two cells."""

    def placed(found):
        start, rest, text = float(found[1]), found[2], html.unescape(found[4])
        if cell_len(text) == len(text):
            return found[0]
        places = " ".join(f"{start + cell_len(text[:at]) * CELL_WIDTH:g}" for at in range(len(text)))
        return f' x="{places}"{rest}{found[3]}>{found[4]}<'

    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "Menlo, Consolas, DejaVu Sans Mono, monospace")
    svg = re.sub(r"terminal-\d+", "terminal", svg)
    return re.sub(r' x="([\d.]+)"( y="[\d.]+") textLength="[\d.]+"([^>]*)>([^<]*)<', placed, svg)


def picture():
    with resources.as_file(resources.files("tracestore.fixtures") / "demo") as logs, Store.temporary() as store:
        ingest(store, [logs])
        return tidied(asyncio.run(capture(store)))


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    Path(__file__).with_name("screenshot.svg").write_text(picture(), encoding="utf-8")
