"""`path-missing`, and what `env` prints for a bug report."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.environments import api_provider, needs_links, package, pip_venv, plain_venv, write

pytestmark = needs_links

RULE = "path-missing"
HOOKS = {
    "a path": {"demo.pth": "# Sources.\n{sources}\n"},
    "a finder": {"demo.pth": "import finder\n", "finder.py": "MAPPING = {{'demo': '{sources}/demo'}}\n"},
}


def editable(hook):
    project = Path("my project").resolve()
    write(project / "src/demo/__init__.py")
    members = {name: text.format(sources=project / "src") for name, text in HOOKS[hook].items()}
    return package("demo", members), json.dumps({"url": project.as_uri(), "dir_info": {"editable": True}})


@pytest.mark.parametrize("hook", HOOKS)
@pytest.mark.parametrize(("make_venv", "severity"), [(pip_venv, "error"), (plain_venv, "warning")])
def test_an_editable_install_whose_sources_are_gone(env, hook, make_venv, severity):
    wheel, direct_url = editable(hook)
    write(make_venv("venv", wheel) / "demo-1.0.dist-info/direct_url.json", direct_url)
    assert env("venv").rules == {}
    Path("my project/src").rename("my project/lib")
    run = env("venv")
    assert run.rules == {RULE: severity}
    assert "my project/src" in run.only(RULE)["message"]


def with_script(folder):
    members = {"demo/__init__.py": "def main(): pass\n"}
    pip_venv(folder, package("demo", members, entry_points="[console_scripts]\ndemo = demo:main\n"))


def starts(script):
    return subprocess.run(["sh", "-c", '"$0"', script], capture_output=True).returncode == 0


@pytest.mark.parametrize("folder", ["venv", "with a space"])
def test_scripts_of_a_moved_environment(env, folder):
    with_script(folder)
    assert starts(f"{folder}/bin/demo")
    assert env(folder).rules == env(".").rules == {}
    shutil.move(folder, "moved")
    assert not starts("moved/bin/demo")
    run = env("moved")
    assert run.verdicts(RULE) == [("warning", "demo")]
    assert f"{folder}/bin/python" in run.only(RULE)["message"]


def test_a_base_python_that_is_gone_and_another_machines_environment(env):
    with_script("venv")
    for link in Path("venv/bin").glob("python*"):
        link.unlink()
        link.symlink_to("/no/such/python")
    assert env("venv").verdicts(RULE) == [("warning", "demo")]
    shutil.move("venv", "copied")
    assert env("copied").rules == {}


def test_the_report_has_the_full_python_version_and_the_versions_involved(wheelaudit, env):
    user = package("user", requires=["base<1", "other", "unused; extra == 'more'"])
    plain_venv("venv", user, api_provider("new"), package("other", version="2.5"), package("unused"))
    text = wheelaudit("env", "venv").out
    assert "Python 3.12.4 on Linux x86_64, 4 distributions" in text
    assert "FAIL  user-1.0  with base 1.0 and other 2.5\n" in text
    assert "base 1.0 and other 2.5" in wheelaudit("env", "venv", "--format", "markdown").out
    (described,) = env("venv").json["environments"]
    assert described["python_version"] == "3.12.4"
    assert described["requires"] == [{"distribution": "user-1.0", "installed": ["base 1.0", "other 2.5"]}]
