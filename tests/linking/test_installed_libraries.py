"""In an installed environment, a missing library is an error only where an import fails."""

import pytest

from support.damage import renamed
from support.environments import api_provider, api_user, package, plain_venv, write
from support.wheels import binary

RAISED_AGAIN = "try:\n    from . import core\nexcept ImportError:\n    raise ImportError('broken')\n"
IN_SETUP = "try:\n    IN_SETUP\nexcept NameError:\n    IN_SETUP = False\n"


@pytest.mark.parametrize(
    ("init", "severity"),
    [
        (RAISED_AGAIN, "error"),
        (IN_SETUP + "if IN_SETUP:\n    pass\nelse:\n    from . import inner\n", "error"),
        ("try:\n    from . import inner\nexcept ImportError:\n    inner = None\n", "warning"),
        ("import os\nif os.environ.get('SLOW'):\n    pass\nelse:\n    from . import inner\n", "warning"),
        ("def load():\n    from . import inner\n", "warning"),
    ],
)
def test_an_import_whose_failure_is_raised_again(env, init, severity):
    members = {
        "user/__init__.py": init,
        "user/inner.py": RAISED_AGAIN,
        "user/core/__init__.py": "from . import demo\n",
        "user/core/demo.so": binary("elf/ext-api.so"),
        "user/spare/demo.so": binary("elf/ext-abi3-3.8.so"),
    }
    write("image/usr/lib/x86_64-linux-gnu/libc.so.6", binary("elf/x86_64-no-libc.so"))
    plain_venv("image/opt/venv", package("user", members, tag="cp38-abi3-manylinux_2_17_x86_64"))
    assert env("image").only("library-missing")["severity"] == severity


def test_outside_an_image_the_system_may_have_it(env):
    members = {"user/__init__.py": "from . import demo\n"}
    members["user/demo.so"] = renamed(binary("elf/ext-api.so"), "libapi.so", "liba.so.1")
    plain_venv("venv", package("user", members, tag="cp38-abi3-manylinux_2_17_x86_64"))
    finding = env("venv").only("library-missing")
    assert finding["severity"] == "warning"
    assert finding["message"].endswith("which no installed package has, so the system must")


def test_no_system_has_an_unversioned_library_that_is_sought_beside_the_module(env):
    plain_venv("venv", api_user())
    assert env("venv").only("library-missing")["severity"] == "error"


def test_a_package_that_another_requires_is_judged_alike(env):
    members = {"user/__init__.py": "from . import demo\n", "user/demo.so": binary("elf/ext-api.so")}
    members["user/spare/demo.so"] = binary("elf/ext-abi3-3.8.so")
    user = package("user", members, tag="cp38-abi3-manylinux_2_17_x86_64")
    plain_venv("venv", user, package("app", {"app.py": "import user\n"}, requires=["user"]))
    assert env("venv").verdicts("library-missing") == [("error", "user/demo.so")]


def test_a_library_that_was_deleted(env):
    site = plain_venv("venv", api_user(requires=["base"]), api_provider("new"))
    (site / "shared/libapi.so").unlink()
    finding = env("venv").only("library-missing")
    assert (finding["severity"], finding["remedy"]) == ("error", "reinstall base")


def test_a_library_that_was_cut_short(env):
    site = plain_venv("venv", api_user(requires=["base"]), api_provider("new"))
    write(site / "shared/libapi.so", binary("elf/libapi-new.so")[:300])
    run = env("venv")
    assert run.only("library-missing")["message"].endswith("which is there but cannot be read")
    assert run.only("binary-unreadable")["remedy"] == "reinstall it"
