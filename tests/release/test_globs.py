"""The index of globs finds what trying each of them would."""

from hypothesis import given
from hypothesis import strategies as st

from wheelaudit import names
from wheelaudit.names import GlobSet, matches, member_matches, members_by_glob

PIECES = ["demo", "/", "lib", "Cuda", "126", ".so", "[", "]"]
NAMES = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
GLOBS = st.lists(st.sampled_from([*PIECES, "*", "*", "?", "\\", "CUDA", "[!a]", "[1l]"]), max_size=4).map(
    "".join
)


@given(name=NAMES, globs=st.lists(GLOBS, max_size=20))
def test_same_answers_as_one_by_one(name, globs):
    globs = {*globs, name, f"*{name[2:]}", name.replace("/", "\\")}
    assert set(GlobSet(globs).matching(name)) == {glob for glob in globs if matches(name, glob)}
    assert set(GlobSet(globs).matching_member(name)) == {glob for glob in globs if member_matches(name, glob)}


def test_a_member_is_tried_against_few_of_many_globs(monkeypatch):
    tried = []
    monkeypatch.setattr(names, "member_matches", lambda *pair: tried.append(pair) or member_matches(*pair))
    members = [f"demo/kernels/libkernel_{number}.so" for number in range(500)]
    globs = [f"demo/*/libkernel_{number}.*" for number in range(500)]
    assert list(members_by_glob(members, globs).values()) == [[member] for member in members]
    assert len(tried) < 20 * len(members)
