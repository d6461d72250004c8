"""Starts a runner with its probe, as the job's plan says."""

import importlib
import json
import os
import sys

from .channel import Channel
from .integrity import Watch


def main(folder: str) -> None:
    path = os.path.join(folder, "plan.json")
    with open(path) as file:
        plan = json.load(file)
    os.remove(path)
    channel = Channel(plan.pop("word"))
    probe = importlib.import_module("." + plan["probe"], __package__)
    sys.path.remove(folder)
    watch = Watch(plan["files"])
    watch.remember(__package__)
    probe.run(plan, channel, watch)


def run_script(path: str, arguments: "list[str]") -> None:
    """Run a file as `python path arguments` would."""
    import runpy

    path = os.path.abspath(path)
    sys.argv = [path, *arguments]
    sys.path.insert(0, os.path.dirname(path))
    runpy.run_path(path, run_name="__main__")


def plant(source: str) -> str:
    """Write a test file with a name that the code under test cannot know, and give its path."""
    name = "test_" + "".join("{:02x}".format(byte) for byte in os.urandom(5))
    folder = os.path.join("/tmp", name)
    os.mkdir(folder)
    path = os.path.join(folder, name + ".py")
    with open(path, "w") as file:
        file.write(source.format(name=name))
    return path
