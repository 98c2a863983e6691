"""Really import a wheel's packages, to confirm what a test says of them."""

import functools
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path


def import_error(code, *wheels):
    """Run `code` with nothing but the standard library and these wheels. Return the error's last line, or None."""
    with tempfile.TemporaryDirectory() as folder:
        for path in wheels:
            with zipfile.ZipFile(path) as archive:
                archive.extractall(folder)
        program = f"import site; site.addsitedir({folder!r})\n{code}"
        done = subprocess.run([sys.executable, "-ISB", "-c", program], capture_output=True, text=True)
    return done.stderr.splitlines()[-1] if done.returncode else None


@functools.cache
def interpreters():
    """The CPythons on this machine by minor version: this one, those on the PATH, and pyenv's."""
    candidates = [shutil.which(f"python3.{minor}") for minor in range(5, 16)]
    candidates += sorted(Path.home().glob(".pyenv/versions/3.*/bin/python"))
    found = {}
    for path in filter(None, candidates):
        done = subprocess.run(
            [path, "-S", "-c", "import sys; print(sys.version_info[1])"], capture_output=True
        )
        if done.returncode == 0:
            found[int(done.stdout)] = str(path)
    return found | {sys.version_info.minor: sys.executable}
