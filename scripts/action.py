"""The body of action.yml: turn its inputs into a command line, install the extras for it, run it, set the outputs."""

import itertools
import os
import shlex
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from wheelaudit.config import load_settings
from wheelaudit.errors import AuditError

REQUIREMENTS = Path(__file__).resolve().parent.parent / "requirements"
COMMANDS_BY_INPUT = {
    "baseline": ("check",),
    "dependencies": ("check",),
    "resolve": ("check",),
    "expect-version": ("check",),
    "checksums": ("check", "verify"),
}
INDEX_OPTIONS = {"--index", "--index-url", "--published", "--resolve", "--resolve-index", "--extra"}
# -P keeps the audited project's own modules from being imported in place of ours.
RUN_MODULE = [sys.executable, "-P", "-m"]


def given(name):
    return os.environ[f"INPUT_{name.upper().replace('-', '_')}"].strip()


def given_lines(name):
    return [line.strip() for line in given(name).splitlines() if line.strip()]


def refuse(message):
    print(f"::error title=wheelaudit::{message}")
    sys.exit(2)


def chosen_command():
    command = given("command")
    if command not in ("check", "verify", "fetch"):
        refuse("The input `command` must be fetch, check or verify.")
    for name, commands in COMMANDS_BY_INPUT.items():
        if given(name) and command not in commands:
            refuse(f"The input `{name}` does not go with {command}.")
    return command


def given_arguments():
    words = shlex.shlex(given("args"), posix=True)
    words.whitespace_split = True
    words.escape = words.commenters = ""  # A backslash belongs to a Windows path.
    try:
        arguments = list(words)
    except ValueError:
        refuse("The input `args` has a quote that is never closed.")
    if any(argument.startswith("--write-manifest") for argument in arguments):
        refuse("Use the input `manifest` in place of --write-manifest.")
    return [*resolve_option(), *arguments]


def resolve_option():
    options = {"": [], "true": ["--resolve"], "false": ["--no-resolve"]}
    if given("resolve").lower() not in options:
        refuse("The input `resolve` must be true or false.")
    return options[given("resolve").lower()]


def settings_ask_to_resolve(arguments):
    """Settings that cannot be read are left to the command, which says why."""
    words = [word for argument in arguments for word in argument.split("=", 1)]
    named = [Path(value) for option, value in itertools.pairwise(words) if option == "--config"]
    try:
        return "--no-resolve" not in words and load_settings(named[-1] if named else None).resolve
    except AuditError:
        return False


def pins_for_extras(command, arguments):
    """The pins that this command line needs beyond action.txt, or None."""
    options = {argument.partition("=")[0] for argument in arguments}
    if "--repository" in options:
        return "run.txt"
    if (
        command == "fetch"
        or options & INDEX_OPTIONS
        or (command == "check" and settings_ask_to_resolve(arguments))
    ):
        return "action-index.txt"
    return None


def install(pins):
    print(f"Installing the extras in requirements/{pins}", flush=True)
    pip_install = [*RUN_MODULE, "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip_install, "--requirement", REQUIREMENTS / pins]):
        refuse(f"Could not install requirements/{pins}.")


def audit(command, arguments):
    if not given_lines("paths"):  # An expression that came out empty must not fall back on dist.
        refuse("The input `paths` is empty.")
    scratch = Path(tempfile.mkdtemp(prefix="wheelaudit-", dir=os.environ["RUNNER_TEMP"]))
    manifest = Path(given("manifest") or scratch / "SHA256SUMS").absolute()
    options = ["--format=github"]
    if command == "check":
        options.append(f"--write-manifest={manifest}")
    options += [f"--baseline={path}" for path in given_lines("baseline")]
    options += [f"--with={path}" for path in given_lines("dependencies")]
    if version := given("expect-version"):
        options.append(f"--expect-version={version}")
    if checksums := given("checksums"):
        (scratch / "checksums").write_text(checksums + "\n", encoding="utf-8")
        options.append(f"--digests={scratch / 'checksums'}")

    status = run_wheelaudit(command, *options, *arguments, "--", *given_lines("paths"))
    if status == 0 and command == "check":
        set_outputs(manifest=manifest, checksums=manifest.read_text(encoding="utf-8").rstrip("\n"))
    return status


def run_wheelaudit(*arguments):
    return subprocess.call([*RUN_MODULE, "wheelaudit", *arguments])


def set_outputs(**outputs):
    end = uuid.uuid4().hex  # No file name can guess it, and so end the value early.
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items())


def main():
    command = chosen_command()
    arguments = given_arguments()
    if pins := pins_for_extras(command, arguments):
        install(pins)
    if command == "fetch":
        return run_wheelaudit(command, *arguments)
    return audit(command, arguments)


if __name__ == "__main__":
    sys.exit(main())
