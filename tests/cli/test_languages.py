"""C++, Rust and Go names, against nm and c++filt."""
import re

import pytest

from harness.probes import definitions, file_offset, line_of, numbered_lines, variables
from harness.process import run
from harness.programs import LIBSTDCXX, build_go, build_rust

CXX_BUILDS = {"gcc": ("g++", "-O2 -g"), "gcc-O0": ("g++", "-O0 -g"),
              "clang": ("clang++", "-O1 -g"), "no-dwarf": ("g++", "-O2")}


@pytest.fixture(params=CXX_BUILDS)
def shop(request, compile):
    cc, flags = CXX_BUILDS[request.param]
    return compile("programs/shop.cc", flags, cc=cc)


def named(program, pattern):
    """The file offsets of the functions whose demangled name matches."""
    rows = (line.split(" ", 2) for line in run("nm", "-C", "--defined-only", program).lines)
    with_clones = rf"(?:{pattern})( \[clone \.specialized.*)?"
    return sorted({file_offset(program, int(address, 16)) for address, kind, name in rows
                   if kind in "tTW" and re.fullmatch(with_clones, name)})


def check_names(kp, program, cases):
    for typed, pattern, count in cases:
        found = definitions(kp("probe", "-x", program, "--no-inlines", "-D", typed))
        expected = named(program, pattern)
        assert len(expected) == count + len(named(program, rf"(?=.*\[clone ){pattern}")), pattern
        assert sorted(definition.offset for definition in found) == expected, typed
        assert len({definition.event for definition in found}) == 1 or "*" in typed, typed


def test_cxx_names(kp, shop):
    check_names(kp, shop, [
        ("shop::Cart::add", r"shop::Cart::add\(.*", 2),
        ("add", r".*::add\(.*", 3),
        ("Cart::add(int)", r"shop::Cart::add\(int\)", 1),
        ("add(const char *)", r".*add\(char const\*\)", 1),
        ("shop::Cart::Cart", r"shop::Cart::Cart\(int\)", 1),
        ("Cart::~Cart", r".*~Cart\(\)", 1),
        ("shop::Cart::operator<", r".*operator<\(shop.*", 1),
        ("shop::twice", r".*twice<.*", 2),
        ("twice<long>", r".*twice<long>.*", 1),
        ("shop::hidden", r".*hidden\(int\)", 1),
        ("label(const std::string &)", r"shop::label.*", 1),
        ("shop::*::add", r".*::add\(.*", 3),
        ("_ZN4shop4Cart3addEi", r"shop::Cart::add\(int\)", 1),
    ])


def test_a_wrong_overload_lists_the_right_ones(kp, shop):
    assert "add(int)" in kp("probe", "-x", shop, "-D", "Cart::add(double)", status=1).stderr


def test_demangling_can_be_turned_off(kp, shop):
    assert "shop::Cart::add(int)" in kp("probe", "-x", shop, "-F").lines
    assert "_ZN4shop4Cart3addEi" in kp("probe", "-x", shop, "--no-demangle", "-F").lines


@pytest.mark.parametrize("flags", ["-g -O", "-g", "-g -O -C symbol-mangling-version=v0", "-O"])
def test_rust_names(kp, compile, flags):
    check_names(kp, build_rust(compile, flags), [
        ("cart::store::sum", r"cart::store::sum", 1),
        ("crate::store::sum", r"cart::store::sum", 1),
        ("Cart::add", r"<?cart::store::Cart>?::add", 1),
        ("store::twice", r"cart::store::twice.*", 2),
        ("Cart::fmt", r".*Cart.*>::fmt", 1),
    ])


@pytest.mark.parametrize("flags", ["", "-gcflags='-N -l'", "-ldflags=-w"])
def test_go_names(kp, compile, flags):
    check_names(kp, build_go(compile, flags), [
        ("main.(*Cart).Add", r"main\.\(\*Cart\)\.Add", 1),
        ("main.sum", r"main\.sum", 1),
        ("Cart.Add", r"main\.\(\*Cart\)\.Add", 1),
        ("(*Cart).Add", r"main\.\(\*Cart\)\.Add", 1),
    ])


def test_every_copy_of_an_inlined_go_line(kp, compile):
    program = build_go(compile)
    line = line_of("programs/cart.go", "limit += n")
    probe, = kp("probe", "-x", program, "--json", "-D", f"cart.go:{line}").json()["probes"]
    assert sorted(site["symbol"] for site in probe["sites"]) == ["main.main", "main.raise"]
    assert len(definitions(kp("probe", "-x", program, "-D", "main.raise:1"))) == 2


def test_strings_without_a_nul_are_refused(kp, compile):
    for program, function in (build_rust(compile), "store::sum"), (build_go(compile), "main.sum"):
        said = kp("probe", "-x", program, "-D", f"{function} name:string", status=1).stderr
        assert "NUL" in said and "[:16]" in said


def test_lines_and_variables_of_each_language(kp, compile):
    for program, function, text, names in [
            (compile("programs/shop.cc"), "Cart::add(int)", "total += n", {"this", "n"}),
            (build_rust(compile), "Cart::add", "self.total += n", {"self", "n"}),
            (build_go(compile), "main.(*Cart).Add", "c.total += n", {"c", "n"})]:
        lines = numbered_lines(kp("probe", "-x", program, "-L", function))
        number = next(number for number, line in lines.items() if text in line)
        listing = kp("probe", "-x", program, "-V", f"{function}:{number}")
        assert names <= {name for _, name in variables(listing)}


@pytest.mark.parametrize("which", ["c++", "rust", "go", "libstdc++", "libc"])
def test_every_name_listed_is_accepted_as_typed(warm_kp, compile, which, sweep):
    program = {"c++": lambda: compile("programs/shop.cc", "-O0 -g"),
               "rust": lambda: build_rust(compile), "go": lambda: build_go(compile),
               "libstdc++": lambda: LIBSTDCXX, "libc": lambda: "libc"}[which]()
    names = warm_kp("probe", "-x", program, "-F").lines
    assert len(names) > 10
    names = names if sweep else names[::len(names) // 150 + 1]
    result = warm_kp("probe", "-x", program, "--no-inlines", "--keep-going", "--json", "-f", "-D",
                     "-", input="\n".join(names), status=None, timeout=1800).json()["probes"]
    assert len(result) == len(names)
    # These are found, and then refused.
    unprobeable = "vDSO|puts no uprobe|would take this vector"
    assert not [probe for probe in result
                if "error" in probe and not re.search(unprobeable, probe["error"])]
