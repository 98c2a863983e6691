"""One libFuzzer process. Usage: worker.py TARGET FOLDER [libFuzzer's arguments]"""

import contextlib
import importlib
import os
import pkgutil
import random
import sys
import traceback
from pathlib import Path

import atheris

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))

_TEXT_TARGETS = ("distinfo", "python", "importer", "listings", "settings", "attestation")
_LAYERS = ("sources", "binary", "metadata", "imports", "linking", "gpu", "provenance", "release", "rules")


def import_instrumented():
    """The product imports much of itself late, which would be too late to measure its coverage."""
    with atheris.instrument_imports(
        include=["wheelaudit", "pefile", "tarfile"], enable_loader_override=False
    ):
        for layer in _LAYERS:
            package = importlib.import_module(f"wheelaudit.{layer}")
            for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
                with contextlib.suppress(ModuleNotFoundError):  # It needs an extra, and is no target.
                    importlib.import_module(module.name)
        return importlib.import_module("targets").TARGETS


def mutate_fields(data, most, seed):
    """Inserted bytes break every offset in a binary, so mostly overwrite numbers, away from the padding."""
    chance = random.Random(seed)
    if len(data) < 16 or chance.random() < 0.3:
        return atheris.Mutate(data, most)
    changed = bytearray(data)
    for _ in range(chance.choice((1, 1, 2, 4))):
        places = (chance.randrange(len(data)) for _ in range(200))
        width, order = chance.choice((1, 2, 4, 8)), chance.choice(("little", "little", "big"))
        at = next((place for place in places if any(data[place : place + 8])), 0)
        at = min(at - at % chance.choice((1, width)), len(data) - width)
        old, span = int.from_bytes(data[at : at + width], order), 1 << 8 * width
        near = (old + chance.randint(-32, 32), chance.randrange(64), chance.randrange(len(data)))
        value = chance.choice((0, -1, span // 2, span // 2 - 1, chance.randrange(span), *near))
        changed[at : at + width] = (value % span).to_bytes(width, order)
    return bytes(changed[:most])


def keeping_faults(target, folder):
    """Go on past an exception, keeping the first input for each place that raises one."""

    def run(data):
        try:
            target(data)
        except Exception as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            kept = folder / f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
            if not kept.exists():
                kept.write_bytes(data)
                kept.with_suffix(".txt").write_text(traceback.format_exc(), errors="backslashreplace")
                traceback.print_exc()

    return run


def main(name, home, *arguments):
    home = Path(home).resolve()
    arguments = [word if word.startswith("-") else str(Path(word).resolve()) for word in arguments]
    for folder in ("scratch", "faults"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    os.chdir(home / "scratch")
    target = keeping_faults(import_instrumented()[name], home / "faults")
    options = {} if name in _TEXT_TARGETS else {"custom_mutator": mutate_fields}
    atheris.Setup([sys.argv[0], *arguments], target, **options)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
