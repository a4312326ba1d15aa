"""Set Resight up in .venv, then run its demo or its tests. Needs only Python 3.14 or later.

python3 dev.py demo
python3 dev.py test [PYTEST ARGUMENTS]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# For each task: what to install, and the module to run with its first arguments.
TASKS = {"demo": (".", ["resight", "demo"]), "test": (".[dev]", ["pytest", "--numprocesses=auto", "--dist=loadfile"])}


def python(*arguments: str) -> None:
    status = subprocess.run([PYTHON, "-m", *arguments], cwd=ROOT).returncode
    if status:
        sys.exit(status)


def main(arguments: list) -> None:
    if sys.version_info < (3, 14):  # noqa: UP036 (this script meets whichever Python is there)
        sys.exit(f"Resight needs Python 3.14 or later, and this is {sys.version.split()[0]}: use a newer one.")
    if not arguments or arguments[0] not in TASKS:
        sys.exit(__doc__)
    requirement, command = TASKS[arguments[0]]
    print(f"Setting up {ENVIRONMENT}. The first time takes a few minutes.", file=sys.stderr)
    # pip is looked for, not Python, which an interrupted set-up may have left behind.
    if not any(PYTHON.parent.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    python("pip", "install", "--quiet", "--disable-pip-version-check", "--editable", requirement)
    python(*command, *arguments[1:])


if __name__ == "__main__":
    main(sys.argv[1:])
