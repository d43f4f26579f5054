"""Run the examples of one page of the manual in the current folder: python run_page.py PAGE.md

The Python blocks share their names, as they would in one session.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# The command of the shell examples is that of the Python which runs this file.
COMMAND = 'fastncd() { "$PYTHON" -m fastncd "$@"; }\n'

if __name__ == "__main__":
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(Path(sys.argv[1]).read_text("utf-8")):
        if language == "python":
            exec(code, names)
        else:
            shell = [shutil.which("bash"), "-euo", "pipefail", "-c", COMMAND + code]
            subprocess.run(shell, check=True, env={**os.environ, "PYTHON": sys.executable})
