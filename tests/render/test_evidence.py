"""Cutting a finding's details so that C++ names stay readable."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wheelaudit.findings import Evidence, Symbol
from wheelaudit.render.evidence import evidence_lines

STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
OLD_STRING = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"
MSVC_STRING = "class std::basic_string<char,struct std::char_traits<char>,class std::allocator<char> >"


def parts(detail, width=None):
    return evidence_lines(Evidence("demo/lib.so", details=(detail,)), width)


@pytest.mark.parametrize(
    ("name", "readable"),
    [
        (f"f({STRING} const&)", "f(std::__cxx11::string const&)"),
        (f"f({OLD_STRING} const&)", "f(std::string const&)"),
        (f"f(std::vector<{STRING}, std::allocator<{STRING} > >)", "f(std::vector<std::__cxx11::string>)"),
        ("f(std::__1::vector<long, std::__1::allocator<long>>)", "f(std::vector<long>)"),
        (f"public: void __cdecl a::f({MSVC_STRING} const & __ptr64)", "void a::f(std::string const &)"),
        ("a::f(int, std::allocator<int> const&)", "a::f(int, std::allocator<int> const&)"),
        ("needs torch >=2.3, and a class of <3", "needs torch >=2.3, and a class of <3"),
    ],
)
def test_names_read_as_in_source(name, readable):
    assert parts(name) == [readable]


def test_a_long_list_has_a_line_for_each_name_and_a_short_one_does_not():
    names = [
        "c10::operator<<(std::ostream&, c10::Device)",
        "plain_c_name",
        "c10::Table<int, long>::operator->()",
    ]
    assert evidence_lines(Evidence("lib.so", details=tuple(names * 2))) == names * 2
    assert evidence_lines(Evidence("lib.so", symbols=(Symbol("f"), Symbol("_Z1gv")))) == ["f; g()"]


def test_template_arguments_go_before_the_functions_own_name():
    name = "a::Table<b::Key<c::Long, c::Longer>, b::Value<c::Longest>>::insert(int)"
    assert parts(name, width=60) == ["a::Table<b::Key<...>, b::Value<...>>::insert(int)"]
    assert parts(name, width=30) == ["a::Table<...>::insert(int)"]


@given(st.text("a:<>,; \0", max_size=300), st.integers(4, 80))
def test_any_detail_is_cut_to_the_width(detail, width):
    assert all(len(part) <= width and part.isprintable() for part in parts(detail, width))
