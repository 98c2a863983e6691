"""Run uv, which resolves, downloads and caches. It is given wheels only, so it builds and runs nothing."""

import contextlib
import hashlib
import itertools
import os
import re
import subprocess
import sys
import tempfile
import threading
import tomllib
import urllib.parse
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import tomlkit
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.version import Version

from wheelaudit.config.installers import IndexSettings
from wheelaudit.errors import AuditError, reason_of
from wheelaudit.files import atomic_file
from wheelaudit.metadata.filenames import FileName, split_file_name
from wheelaudit.names import base_name
from wheelaudit.policy.platforms import Platform, parse_platform
from wheelaudit.policy.pythons import Python
from wheelaudit.release.selection import preference
from wheelaudit.words import format_version, join_words, sorted_unique

T = TypeVar("T")
R = TypeVar("R")

_PROCESSES = 6  # They mostly wait for the index.
_LAST_PATCH = 99  # uv would take 3.9 for 3.9.0, which some requirements exclude.
_LONGEST_REASON = 600
_WHEEL_FILE = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"

# By family and CPU: uv's name for an up-to-date machine, and the newest tag that it takes. A requirement may have
# a newer tag than the wheel itself.
_TARGETS = {
    ("manylinux", "x86_64"): ("x86_64-manylinux_2_40", "manylinux_2_40_x86_64"),
    ("manylinux", "aarch64"): ("aarch64-manylinux_2_40", "manylinux_2_40_aarch64"),
    ("manylinux", "riscv64"): ("riscv64-unknown-linux", "manylinux_2_39_riscv64"),
    ("musllinux", "x86_64"): ("x86_64-unknown-linux-musl", "musllinux_1_2_x86_64"),
    ("musllinux", "aarch64"): ("aarch64-unknown-linux-musl", "musllinux_1_2_aarch64"),
    ("macos", "x86_64"): ("x86_64-apple-darwin", "macosx_99_0_x86_64"),
    ("macos", "arm64"): ("aarch64-apple-darwin", "macosx_99_0_arm64"),
    ("windows", "x64"): ("x86_64-pc-windows-msvc", "win_amd64"),
    ("windows", "x86"): ("i686-pc-windows-msvc", "win32"),
    ("windows", "arm64"): ("aarch64-pc-windows-msvc", "win_arm64"),
    ("android", "arm64_v8a"): ("aarch64-linux-android", "android_99_arm64_v8a"),
    ("android", "x86_64"): ("x86_64-linux-android", "android_99_x86_64"),
}
_TARGETS_BY_SUFFIX = {
    "arm64_iphoneos": "arm64-apple-ios",
    "arm64_iphonesimulator": "arm64-apple-ios-simulator",
    "x86_64_iphonesimulator": "x86_64-apple-ios-simulator",
    "_2024_0_wasm32": "wasm32-pyodide2024",
    "_2025_0_wasm32": "wasm32-pyodide2025",
    "_2026_0_wasm32": "wasm32-pyemscripten_2026_0",
}
_NEWEST_SYSTEMS = {
    "MACOSX_DEPLOYMENT_TARGET": "99.0",
    "IPHONEOS_DEPLOYMENT_TARGET": "99.0",
    "ANDROID_API_LEVEL": "99",
}

# uv has only words for why there is no solution. The tests hold each of these to the real uv.
_NO_SOLUTION = re.compile(r"No solution found when resolving.*?cause: (?P<reason>.*?)(?: hint: |$)")
_INDEX_FAILED = re.compile(r"hint: (An index|Packages were unavailable)|invalid package format")
_NEEDS_BUILDING = re.compile(r"hint: Wheels are required for `([\w.-]+)`")
_NO_FILE_FOR_MACHINE = re.compile(r"no wheels with a matching|does not satisfy Python|requires? Python")
_NO_WHEELS = re.compile(r" ([a-z0-9][\w.-]*)\S* ha(?:s|ve) no wheels with a matching")
_ABOUT_THE_STAND_IN = re.compile(
    r" And because only ([\w.-]+)\S* is available and you require \1\S*, we .*| \(e\.g\., `[^`]*`\)"
)
_ADDRESS = re.compile(r"[^\s`'\"(]*(://|\S@\S)[^\s`'\")]*")


class Target(NamedTuple):
    name: str  # uv's.
    platform: Platform


def target_for(platform: Platform) -> Target | None:
    """None for a tag that uv cannot resolve for."""
    family = "manylinux" if platform.family == "linux" else platform.family
    if known := _TARGETS.get((family, platform.cpu_label)):
        return Target(known[0], parse_platform(known[1]))
    names = [name for suffix, name in _TARGETS_BY_SUFFIX.items() if platform.tag.endswith(suffix)]
    return Target(names[0], platform) if names else None


class Question(NamedTuple):
    """Whatever `requirements` names is taken in its oldest version, and all that those bring in its newest."""

    requirements: tuple[str, ...]
    python: Python
    target: Target | None  # None for every platform at once, from that Python on.
    constraints: tuple[str, ...] = ()
    excluded: frozenset[str] = frozenset()


class Pin(NamedTuple):
    """One wheel of the index."""

    project: str
    version: Version
    file: str
    url: str
    digests: tuple[tuple[str, str], ...]
    size: int | None
    marker: Marker | None = None  # Only in the answer for every platform.


class Solution(NamedTuple):
    pins: tuple[Pin, ...]
    stand_ins: frozenset[str]  # The projects for which a stand-in was taken.


class NoSolution(NamedTuple):
    reason: str
    sdists: frozenset[str]  # The projects that could only be built.
    lacks_files: bool  # Whether something has versions in range, but none for this Python or platform.


class Uv:
    """It may be asked from several threads. Each question is put once."""

    def __init__(self, settings: IndexSettings, scratch: Path) -> None:
        try:
            from uv import find_uv_bin

            self._program = find_uv_bin()
        except (ImportError, FileNotFoundError):
            raise AuditError("resolving needs an extra: pip install 'wheelaudit[resolve]'") from None
        self._scratch, self._numbers = scratch, itertools.count()
        config = self._write("uv.toml", tomlkit.dumps(settings.table | {"no-cache": False}))
        self._variables = settings.variables | _NEWEST_SYSTEMS
        self._variables |= {"UV_CONFIG_FILE": str(config), "UV_NO_WRAP": "1", "UV_PYTHON_DOWNLOADS": "never"}
        if not settings.keeps_cache:  # One run is many calls, which should still download each file once.
            self._variables |= {"UV_NO_CACHE": "0", "UV_CACHE_DIR": str(scratch / "cache")}
        self._answers: dict[Question, Solution | NoSolution] = {}
        self._threads = ThreadPoolExecutor(_PROCESSES)
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_closed = False
        self._lock = threading.Lock()
        self.cache_folder = self._cache_folder()

    def close(self) -> None:
        """End whatever still runs, as after an error or a signal."""
        with self._lock:
            self._is_closed = True
            for process in self._running:
                process.kill()
        self._threads.shutdown(cancel_futures=True)

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """For steps that each wait for uv."""
        return list(self._threads.map(function, items))

    def stand_in(self, project: str, version: Version, lines: Iterable[Requirement]) -> str:
        """The address of a wheel for every machine, with only these requirements in it."""
        fields = ["Metadata-Version: 2.1", f"Name: {project}", f"Version: {version}"]
        fields += [" ".join(f"Requires-Dist: {line}".split()) for line in lines]
        metadata = "\n".join([*fields, ""])
        stem = f"{project.replace('-', '_')}-{version}"
        # uv keeps a copy for each path, so the same one is used from run to run.
        digest = hashlib.sha256(metadata.encode()).hexdigest()[:16]
        path = self.cache_folder / "wheelaudit" / digest / f"{stem}-py3-none-any.whl"
        with self._lock:
            if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
                with atomic_file(path) as file, zipfile.ZipFile(file, "w") as archive:
                    for name, text in {"METADATA": metadata, "WHEEL": _WHEEL_FILE, "RECORD": ""}.items():
                        archive.writestr(f"{stem}.dist-info/{name}", text)
        return path.as_uri()

    def resolve(self, question: Question) -> Solution | NoSolution:
        """Raises `AuditError` if the index could not be asked."""
        if question not in self._answers:
            self._answers[question] = self._resolve(question)
        return self._answers[question]

    def _resolve(self, question: Question) -> Solution | NoSolution:
        arguments = ["compile", "-", "--format=pylock.toml", "--no-header", "--resolution=lowest-direct"]
        for option, lines in (("constraints", question.constraints), ("excludes", sorted(question.excluded))):
            if lines:
                path = self._write(f"{option}.txt", "\n".join(lines))
                arguments.append(f"--{option}={path.as_uri()}")  # uv would split a path at its spaces.
        done = self._pip(arguments, question.python, question.target, question.requirements)
        if done.returncode == 0:
            return _solution(tomllib.loads(done.stdout)["packages"], question)
        text = " ".join(done.stderr.split())
        failure = _NO_SOLUTION.search(text)
        if not failure or _INDEX_FAILED.search(text):
            raise _error("resolve the requirements", done)
        reason = _ABOUT_THE_STAND_IN.sub("", failure["reason"])
        lacks_files = bool(_NO_FILE_FOR_MACHINE.search(reason))
        lacking = sorted_unique(_NO_WHEELS.findall(reason))
        if lacking and len(reason) > _LONGEST_REASON:  # It goes through the releases one range at a time.
            reason = f"No suitable release of {join_words(lacking, last='or')} has a wheel for it."
        return NoSolution(
            _quotable(reason),
            frozenset(_NEEDS_BUILDING.findall(text)),
            lacks_files,
        )

    def install(
        self, pins: Sequence[Pin], python: Python, target: Target, folder: Path, offline: bool
    ) -> bool:
        """Unpack just these into the folder. False if that is `offline`, and uv's cache lacks one."""
        lines = [
            " ".join(
                [
                    f"{pin.project}=={pin.version}",
                    *(f"--hash={name}:{digest}" for name, digest in pin.digests),
                ]
            )
            for pin in pins
        ]
        arguments = [
            "install",
            "--requirements=-",
            "--no-deps",
            f"--target={folder}",
            *["--offline"] * offline,
        ]
        done = self._pip(arguments, python, target, lines)
        if done.returncode and not offline:
            raise _error("download the requirements", done)
        return done.returncode == 0

    def _cache_folder(self) -> Path:
        done = self._run(["cache", "dir"])
        if done.returncode:
            raise _error("find its cache", done)
        return Path(done.stdout.strip()).absolute()

    def _pip(
        self, arguments: Sequence[str], python: Python, target: Target | None, lines: Sequence[str]
    ) -> subprocess.CompletedProcess[str]:
        # uv asks an interpreter about itself. Without one, it would search the host or download one.
        options = ["--only-binary=:all:", f"--python={sys.executable}"]
        options.append(f"--python-version={format_version((*python.version, _LAST_PATCH))}")
        options.append(f"--python-platform={target.name}" if target else "--universal")
        return self._run(["pip", *arguments, *options], "\n".join(lines))

    def _run(self, arguments: Sequence[str], given: str = "") -> subprocess.CompletedProcess[str]:
        command = [self._program, "--color=never", "--no-progress", *arguments]
        pipe = subprocess.PIPE
        with self._lock:
            if self._is_closed:
                raise AuditError("resolving was stopped")
            try:
                process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=self._variables)
            except OSError as error:
                raise AuditError(f"cannot run uv: {reason_of(error)}") from None
            self._running.add(process)
        out, err = (output.decode("utf-8", "replace") for output in process.communicate(given.encode()))
        with self._lock:
            self._running.discard(process)
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def _write(self, name: str, text: str) -> Path:
        path = self._scratch / str(next(self._numbers)) / name
        try:
            path.parent.mkdir()
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise AuditError(f"cannot write to {self._scratch}: {reason_of(error)}") from None
        return path


@contextlib.contextmanager
def open_uv(settings: IndexSettings) -> Iterator[Uv]:
    with (
        scratch_folder(Path(tempfile.gettempdir())) as scratch,
        contextlib.closing(Uv(settings, scratch)) as uv,
    ):
        yield uv


@contextlib.contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    try:
        parent.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(prefix=".wheelaudit-", dir=parent, ignore_cleanup_errors=True)
    except OSError as error:
        raise AuditError(f"cannot write to {parent}: {reason_of(error)}") from None
    with folder as name:
        yield Path(name)


def _solution(packages: Sequence[Mapping[str, Any]], question: Question) -> Solution:
    pins = [_pin(package, question) for package in packages if package.get("wheels")]
    return Solution(tuple(pins), frozenset(package["name"] for package in packages if "archive" in package))


def _pin(package: Mapping[str, Any], question: Question) -> Pin:
    """uv lists each wheel that the machine takes, and installs the best."""
    pins = []
    for wheel in package["wheels"]:
        url = wheel.get("url") or Path(wheel["path"]).absolute().as_uri()
        pins.append(
            Pin(
                project=package["name"],
                version=Version(package["version"]),
                file=wheel.get("name") or urllib.parse.unquote(base_name(urllib.parse.urlsplit(url).path)),
                url=url,
                digests=tuple(wheel.get("hashes", {}).items()),
                size=wheel.get("size"),
                marker=Marker(package["marker"]) if not question.target and "marker" in package else None,
            )
        )
    target = question.target
    if not target:
        return pins[0]

    def liking(pin: Pin) -> tuple[object, ...]:
        return (
            preference(split_file_name(pin.file) or FileName("", ""), question.python, target.platform) or ()
        )

    return max(pins, key=liking)


def _error(purpose: str, done: subprocess.CompletedProcess[str]) -> AuditError:
    _, _, text = done.stderr.partition("error: ")  # Warnings come before it.
    hints = re.findall(r"hint: ((?:An index|Packages were unavailable).*)", text)
    reason = _quotable(" ".join(hints) or text or done.stderr or f"it ended with status {done.returncode}")
    return AuditError(f"uv cannot {purpose}: {reason}")


def _quotable(text: str) -> str:
    """Of an address only the host stays, since a token may stand in any other part."""

    def host(address: re.Match[str]) -> str:
        with contextlib.suppress(ValueError):
            parts = urllib.parse.urlsplit(address[0])
            if parts.hostname and "@" not in parts.path + parts.query + parts.fragment:
                return parts.netloc.rpartition("@")[2]
        return "****"

    text = _ADDRESS.sub(host, " ".join(text.split()))
    return text if len(text) <= _LONGEST_REASON else f"{text[:_LONGEST_REASON]} ..."
