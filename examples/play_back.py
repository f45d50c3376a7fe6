"""`python examples/play_back.py SESSION NAME` runs the agent again on a recording's web, and records it as NAME."""

import sys

from news_agent import research
from news_web import STORIES

from tracestore import Recorder
from tracestore.replay.playback import Playback

if __name__ == "__main__":
    recorded, name = sys.argv[1:]
    arm, item = recorded.split("-", 1)
    story = next(story for story in STORIES if story.item == item)
    with Recorder(name, playback=Playback(recorded)) as run:
        print(research(run, story.headline, arm))
