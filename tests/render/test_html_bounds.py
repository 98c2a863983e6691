"""The HTML report's bytes and treemap layout, which need no browser."""

import itertools
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.wheels import FIXTURES, make_wheel
from wheelaudit.render.html.treemap import ASPECT, Box, Item, squarified, treemap

PATHS = st.text("ab/", max_size=14)
SIZES = st.integers(0, 100) | st.integers(0, 1 << 40)
ITEMS = st.lists(st.builds(Item, PATHS, st.sampled_from(["Python", "other"]), SIZES), max_size=40)


def shared_area(one, other):
    width = min(one.left + one.width, other.left + other.width) - max(one.left, other.left)
    height = min(one.top + one.height, other.top + other.height) - max(one.top, other.top)
    return max(width, 0) * max(height, 0)


@given(ITEMS, st.integers(2, 50))
def test_tiles_fill_the_map_in_proportion_and_never_overlap(items, most):
    placed = treemap(items, most)
    tiles = [tile for tile in placed if not tile.node.children]
    total = sum(item.size for item in items)
    assert len(placed) <= most
    for kind in ("Python", "other"):
        drawn = sum(tile.node.size for tile in tiles if tile.node.kind == kind)
        assert drawn == sum(item.size for item in items if item.kind == kind)
    for node, box, _ in placed:
        assert shared_area(box, Box(0, 0, 1, 1)) == pytest.approx(node.size / total, abs=1e-9)
    assert all(shared_area(one.box, other.box) < 1e-9 for one, other in itertools.combinations(tiles, 2))


def test_a_folder_s_tiles_lie_inside_its_frame():
    placed = treemap(
        [Item(f"top/{folder}/{n}.py", "Python", 100 + n) for n in range(5) for folder in "ab"], 50
    )
    frames = {node.path: box for node, box, _ in placed if node.children}
    assert set(frames) == {"top/a/", "top/b/"}
    for node, box, _ in placed:
        assert shared_area(box, frames[node.path[:6]]) == pytest.approx(box.width * box.height)


def test_tiles_are_nearly_square():
    boxes = squarified(range(100, 20, -1), Box(0, 0, ASPECT, 1))
    assert max(max(box.width / box.height, box.height / box.width) for box in boxes) < 3


def test_a_path_thousands_of_folders_deep_is_one_tile():
    ((node, box, _),) = treemap([Item("a/" * 30_000 + "b", "other", 1)], 10)
    assert (node.name, box) == ("b", Box(0, 0, 1, 1))


def test_thousands_of_members_make_a_small_page_that_says_what_it_left_out(wheelaudit, project):
    members = {f"demo/p{number % 300}/m{number}.py": "pass\n" for number in range(3000)}
    page = wheelaudit("check", make_wheel(project, {}, after_record=members), "--format", "html").out
    assert "Left out: 2,800 more members." in page
    assert 1 <= page.count('class="tile"') <= 250
    assert len(page) < 150_000


def test_the_same_input_gives_the_same_bytes():
    def page(number):
        command = [sys.executable, "-m", "wheelaudit", "check", FIXTURES / "dist", "--format", "html"]
        environment = os.environ | {"PYTHONHASHSEED": number}
        return subprocess.run(
            [*command, "--jobs", number], capture_output=True, check=True, env=environment
        ).stdout

    assert page("1") == page("3")
