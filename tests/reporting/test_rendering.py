from html.parser import HTMLParser

import pytest

from fastncd.reporting.browser import fragment, page
from fastncd.reporting.elements import (
    Chart,
    Collapsible,
    ConfusionMatrix,
    Heading,
    Line,
    Marked,
    TextTable,
)
from fastncd.reporting.terminal import plain_text

MARKUP = '<b>x</b> "><img src=x> \x1b[31m [bold] \u202e &amp; {0} $a$'
SPELLED = MARKUP.replace("\x1b", r"\x1b").replace("\u202e", r"\u202e")


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.nodes = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.nodes.append(data)


@pytest.mark.parametrize(
    "element",
    [
        Heading(MARKUP),
        Line(MARKUP, "code"),
        Line(MARKUP),
        TextTable([[MARKUP], [MARKUP]]),
        Marked(MARKUP, [(MARKUP, "for"), (MARKUP, None)]),
        Collapsible(MARKUP, [Line(MARKUP)]),
        ConfusionMatrix({(MARKUP, 7): 1}),
    ],
    ids=lambda element: type(element).__name__,
)
def test_users_text_stays_text(element):
    assert not {"b", "img"} & set(Parsed(page(MARKUP, [element])).tags)
    cell = Parsed(fragment([element]))
    assert SPELLED in "".join(cell.nodes)
    assert max(node.count("$") for node in cell.nodes) == 1
    assert (SPELLED in plain_text([element])) != isinstance(element, ConfusionMatrix)
    assert "\x1b" not in plain_text([element])


def test_the_terminal_aligns_tables_and_leaves_charts_out():
    table = TextTable([["label", "rows"], ["日本", 7]])
    elements = [Line("One."), table, Chart(print, 1), Heading("Two"), Collapsible("", [table])]
    assert plain_text(elements).splitlines() == [
        *("One.", "", "label  rows", "日本      7", "", "Two", "label  rows", "日本      7")
    ]


def test_a_page_holds_its_chart():
    chart = Chart(lambda figure: figure.subplots().set(xlabel="<b>rows"), 2)
    parsed = Parsed(page("Title", [chart]))
    assert "svg" in parsed.tags
    assert "<b>rows" in parsed.nodes


@pytest.mark.parametrize(("classes", "cells"), [(30, 900), (31, 0)])
def test_a_matrix_is_drawn_only_if_it_can_be_read(classes, cells):
    matrix = ConfusionMatrix({(label, label): 1 for label in range(classes)})
    assert Parsed(fragment([matrix])).tags.count("td") == cells
