"""Create a virtual environment from one of the pinned requirement files, and print its scripts folder.

Usage: python scripts/environment.py NAME

The environment is .venv-NAME, and is made again when its pins or the Python change.
"""

import hashlib
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def prepare(name):
    pins, home = ROOT / "requirements" / f"{name}.txt", ROOT / f".venv-{name}"
    scripts, stamp = home / ("Scripts" if os.name == "nt" else "bin"), home / "stamp"
    inputs = (pins.read_bytes(), (ROOT / "pyproject.toml").read_bytes(), sys.version, str(ROOT))
    wanted = hashlib.sha256(repr(inputs).encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        # Imported here because every run of a script comes through this file.
        import compileall
        import subprocess
        import venv

        print(f"Setting up {home.name} (once)", file=sys.stderr)
        venv.create(home, clear=True, with_pip=True, symlinks=os.name != "nt")
        install = [scripts / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        for arguments in (["--requirement", pins], ["--no-deps", "--no-build-isolation", "--editable", ROOT]):
            done = subprocess.run([*install, *arguments], capture_output=True, text=True)
            if done.returncode:
                print(done.stdout + done.stderr, file=sys.stderr)
                sys.exit(2)
        compileall.compile_dir(ROOT / "src", quiet=1)  # As pip would, for a plain installation.
        stamp.write_text(wanted)
    return scripts


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        print("wheelaudit needs Python 3.11 or later; set PYTHON to one", file=sys.stderr)
        sys.exit(2)
    sys.stdout.write(prepare(sys.argv[1]).as_posix())
