import re
from pathlib import Path
from types import ModuleType

import fastncd

REFERENCE = Path(__file__).parents[1] / "docs" / "api"


def test_the_reference_has_every_name_of_the_package():
    pages = "".join(page.read_text("utf-8") for page in REFERENCE.glob("*.rst"))
    documented = set(re.findall(r"^\.\. auto\w+:: fastncd\.(\w+)$", pages, re.MULTILINE))
    exported = {name: getattr(fastncd, name) for name in fastncd.__all__ if name != "__version__"}
    names = {name for name, value in exported.items() if not isinstance(value, ModuleType)}
    assert names
    assert names <= documented
