"""The help's sections, and arguments as the shell gave them."""

import re
import sys
from types import SimpleNamespace

import click
import pytest
from running import run

from fastncd.cli import COMMANDS, main
from fastncd.cli.options import VotingFlags


def test_the_help_of_fit_lists_the_common_options_before_those_for_neighbours():
    text = run("fit", "--help").out
    heading = VotingFlags.__doc__.splitlines()[0].rstrip(".") + ":"
    places = list(map(text.index, ["Options:", "--output", "--method NAME", heading, "--weights"]))
    assert places == sorted(places)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_lists_each_option_once(command):
    flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)(?: \S+)?(?:  |$)", run(command, "-h").out, re.M)
    assert "--help" in flags
    assert len(flags) == len(set(flags))


def test_arguments_are_not_expanded_on_windows(monkeypatch, capsys):
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(click.core.os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["fastncd", "~"])
    with pytest.raises(SystemExit):
        main()
    assert "No such command '~'" in capsys.readouterr().err
