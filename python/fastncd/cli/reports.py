"""The ``--json`` and ``--report`` options of the commands that score models."""

from collections.abc import Callable
from pathlib import Path

from fastncd._base.atomic import check_output, write_whole
from fastncd._base.extras import require
from fastncd.cli.inputs import STANDARD_STREAM
from fastncd.cli.parsing import option, switch
from fastncd.cli.terminal import note, say

AS_JSON = switch("Print JSON instead of tables.")
REPORT_FILE = option("REPORT.html", "Also write a self-contained web page.")


def check_report(report: Path | None, *inputs: Path | None) -> None:
    """Refuse a report that could not be written, before anything slow is done."""
    if report is None:
        return
    if report == STANDARD_STREAM:
        raise ValueError("--report needs the name of a file")
    check_output(report, *inputs)
    require("matplotlib", "report", "--report")


def show_and_report(text: str, report: Path | None, page: Callable[[], str]) -> None:
    """Print `text` and write the page. A closed pipe or a full disk costs only one of the two."""
    try:
        say(text)
    finally:
        if report is not None:
            write_whole(report, page().encode())
            note(f"Wrote {report}.")
