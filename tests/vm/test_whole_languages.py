"""The types of C++, Rust and Go, against what the programs say that they hold."""
import os
import re

import pytest

from harness.bpf import counts, documents
from harness.capture import json_lines
from harness.go import TOOLCHAINS, toolchain
from harness.truth import ask, differences, traced
from oracle.plan import resolve_traced

one_kernel = pytest.mark.series("6.12")
CXX = {"libstdc++": "g++", "libc++": "clang++ -stdlib=libc++ -fstandalone-debug"}
RUSTC = ["rustc", *os.environ.get("KP_RUSTC", "").split()]


def cxx_program(compile, library):
    return compile("whole/library.cc", "-std=c++20 -O2 -g", cc=CXX[library])


@one_kernel
@pytest.mark.parametrize("library", CXX)
def test_cxx(bpf, compile, tmp_path, library):
    assert differences(*traced(bpf, tmp_path, cxx_program(compile, library))) == []


@one_kernel
def test_every_command_uses_the_same_words(bpf, kp, compile, tmp_path):
    program = cxx_program(compile, "libstdc++")
    texts = ask(program)["handle", "req"]
    data = [{"name": "/a", "count": 1, "method": 1, "ids": [10, 20, 30], "user": None},
            {"name": "/b", "count": 2, "method": 0, "ids": [], "user": 77},
            {"name": "/a", "count": 3, "method": 1, "ids": [11], "user": 0}]
    (tmp_path / "handler.py").write_text(
        "import json\n"
        "def probe_library__handle(name, context, cpu, secs, nsecs, pid, comm, stack, ip, req):\n"
        "    print(json.dumps(req))\n")
    probe = f"--exec {program} --probe 'handle req'"
    bpf(f"""
        kp record -q {probe} -- {program}
        kp trace -o live -x {program} 'handle req' \\
            --filter 'req.name == "/a" && req.ids.len < 3 && req.ids[0] == 11' -- {program}
        kp stat -o whole {probe} --by req -- {program}
        ask -o parts {probe} --by req.name,req.method -- {program}""")

    def requests(text):
        return re.findall(r"\{name=.*\}", text)

    assert requests((tmp_path / "live").read_text()) == texts[2:]
    assert sorted(requests((tmp_path / "whole").read_text())) == sorted(texts)
    assert counts(json_lines((tmp_path / "parts").read_text())[0]) == {("/a", 1): 2, ("/b", 0): 1}
    assert requests(kp("script").stdout) == texts
    assert sorted(requests(kp("report", "-s", "req").stdout)) == sorted(texts)
    assert re.findall(r'([\d.]+)%.*"(.*)"', kp("report", "-s", "req.name").stdout) == [
        ("66.67", "/a"), ("33.33", "/b")]
    assert requests(kp("trace", "--input", "perf.data", "--filter", "req.user == 77").stdout) == [
        texts[1]]
    assert [hit["fields"]["req"] for hit in documents(kp("script", "--json"))] == data
    assert documents(kp("script", "-s", "handler.py")) == data


def as_debug_prints(text):
    """Without what is only spelling: blanks, the kind of bracket and the name of a struct."""
    return re.sub(r"Point|Foreign", "", text).translate(str.maketrans("[]:", "{}=", " "))


# Rust promises nothing about where a result is, so kp may refuse others. It may get none wrong.
IN_MEMORY_OR_ONE_REGISTER = ["r_option_box", "r_result_enum", "r_string", "r_vec", "r_three_u64"]
IN_TWO_REGISTERS = ["r_option_u32", "r_option_u64", "r_str", "r_u8_u64"]


@one_kernel
@pytest.mark.parametrize("flags", ["-O", "-Copt-level=0"])
@pytest.mark.parametrize("rustc", RUSTC)
def test_rust(bpf, compile, tmp_path, rustc, flags):
    program = compile("whole/values.rs", f"-g {flags}", cc=rustc)
    # What lies behind a reference is the same at each level of optimization.
    wanted = [key for key in ask(program) if flags == "-O" or key[1] != "*value"]
    results = [key for key in wanted if key[1] == "$retval"]
    answers = resolve_traced(program, [" ".join(key) for key in results])
    refused = [key for key, answer in zip(results, answers) if answer["error"]]
    print("Refused:", *(point for point, _ in refused))
    seen, truth = ({key: [as_debug_prints(text) for text in texts] for key, texts in each.items()}
                   for each in traced(bpf, tmp_path, program,
                                      wanted=[key for key in wanted if key not in refused]))
    # A probe cannot read the SSE register that holds the float.
    for point, partly in ("r_u64_f64", "(1,(unavailable))"), ("r_f32_u32", "((unavailable),2)"):
        if seen.get((f"values::{point}%return", "$retval")) == [partly]:
            del truth[f"values::{point}%return", "$retval"]
    assert differences(seen, truth) == []
    needed = IN_MEMORY_OR_ONE_REGISTER + (IN_TWO_REGISTERS if flags == "-Copt-level=0" else [])
    assert [name for name in needed if (f"values::{name}%return", "$retval") in refused] == []


@pytest.mark.parametrize("go", TOOLCHAINS)
def test_go(bpf, tmp_path, go):
    program = toolchain(go).build("whole/values.go", tmp_path / "app")
    seen, truth = traced(bpf, tmp_path, program)
    for key in ("main.holds", "value"), ("main.foreign", "err"):
        seen[key] = [re.sub(r"\(0x\w+\)$", "", text) for text in seen[key]]
    # The addresses of a net.OpError are left out, and that is marked.
    [whole], [cut] = truth.pop(("main.network", "err")), seen["main.network", "err"]
    assert cut == whole.replace("no-such-socket", "...")
    assert differences(seen, truth) == []
