"""--bpf-filter and --hook. Debian's perf reads the recordings."""
import re

import pytest

from harness.bpf import BPF_FLAGS, HOOK_FLAGS, SOURCES, counts, documents
from harness.capture import perf

TICK = "--exec ./tally --probe 'tick n'"
one_kernel = pytest.mark.series("6.12")


@pytest.fixture
def built(compile):
    """The path of a filter's object. The guest would take seconds to compile it."""
    return lambda name, flags="": compile(SOURCES / f"{name}.c", f"{BPF_FLAGS} {flags}", cc="clang")


def recorded(folder, field="n", name="perf.data"):
    text = perf(folder, "script", "-i", name, "-F", "trace").stdout
    return [int(value, 0) for value in re.findall(rf"\b{field}=(\w+)", text)]


def test_every_other_call(bpf, built, tmp_path):
    """The filter must not see the hits of another process, or it would lose count."""
    counted, grouped = documents(bpf(f"""
        ./tally noise &
        filter='--bpf-filter {built("every_other")}'
        kp record -q {TICK} $filter -- ./tally count 111
        kp record -q -o kernel --probe 'vfs_write n=count' $filter -- ./tally writes 111
        ask {TICK} $filter -- ./tally count 111
        ask {TICK} $filter --by comm -- ./tally count 111
        nothing_is_left"""))
    assert recorded(tmp_path) == recorded(tmp_path, name="kernel") == list(range(0, 111, 2))
    assert len(recorded(tmp_path)) == float(counted["counter-value"]) == 56
    assert counts(grouped) == {"tally": 56}


def test_a_member_of_a_kernel_struct_from_c(bpf, guest, built, tmp_path):
    source = SOURCES / "readable.c" if guest.kernel.series == "6.12" else built("readable")
    bpf(f"""kp record -q --probe 'vfs_write count file->f_mode' --bpf-filter {source} -- \\
            ./tally modes""")
    assert recorded(tmp_path, "count") == list(range(0, 30, 3))


def test_strings_bitfields_and_inlined_copies(bpf, built, tmp_path):
    result = bpf(f"""
        kp record --exec ./tally --probe 'handle req->path:string req->level' \\
            --bpf-filter {built("index_page")} -- ./tally requests
        kp record -q -o inlined --exec ./tally --probe 'note weight' \\
            --bpf-filter {built("at_most", "-DNAME='" + '"weight"' + "' -DLIMIT=2")} -- \\
            ./tally inlined""")
    assert "(71 samples)" in result.stderr
    assert "11 reads failed" in result.stderr
    assert sorted(recorded(tmp_path, "weight", "inlined")) == [1] * 6 + [2] * 4


@pytest.mark.parametrize("name, limit, kept", [("size", 64, {64: 70, None: 1}),
                                               ("ret", -4096, {4096: 10})])
def test_a_call_is_filtered_at_either_end(bpf, built, name, limit, kept):
    path = built("at_most", f"-DNAME='\"{name}\"' -DLIMIT={limit}")
    *hits, timed = documents(bpf(f"""
        probe='handle%return req->size $retval'
        kp trace -q --json -x ./tally "$probe" --bpf-filter {path} -- ./tally requests
        ask --exec ./tally --latency "$probe" --by size --bpf-filter {path} -- ./tally requests"""))
    sizes = [hit["fields"]["size"] for hit in hits]
    assert {size: sizes.count(size) for size in sizes} == counts(timed) == kept


def test_a_kernel_return_is_filtered_by_a_parameter(bpf, built):
    path = built("at_most", "-DNAME='\"count\"' -DLIMIT=2")
    hits = documents(bpf(f"""
        kp trace -q --json 'vfs_write%return count $retval' --bpf-filter {path} -- \\
            ./tally writes 9"""))
    assert [hit["fields"] for hit in hits] == [{"count": n, "ret": n} for n in range(3)]


@one_kernel
def test_a_hook_can_stop_a_program_that_it_started(bpf, compile):
    hook = compile(SOURCES / "helper_hook.c", HOOK_FLAGS)
    result = bpf(f"kp record -q {TICK} --hook {hook} --hook-timeout 30000 -- ./tally count 1")
    assert result.lines == ["ended by signal 15"]


@one_kernel
def test_other_users_of_a_probe_see_every_hit(bpf, built, tmp_path):
    other, = documents(bpf(f"""
        kp probe -q -x ./tally 'shared:tick=tick n'
        kp stat --json -e shared:tick -- \\
            kp record -q -e shared:tick --bpf-filter {built("every_other")} -- \\
            ./tally count 111"""))
    assert (len(recorded(tmp_path)), float(other["counter-value"])) == (56, 111)
    assert "shared:tick" in perf(tmp_path, "script", "-i", "perf.data").stdout


@one_kernel
def test_refusals(bpf, built, tmp_path):
    result = bpf(f"""
        kp record {TICK} --bpf-filter {built("unsafe")} -- true || echo $?
        kp record {TICK} --bpf-filter {built("readable")} -- true || echo $?
        kp record -e sched:sched_switch --bpf-filter {built("every_other")} -- true || echo $?
        kp record --exec ./tally --probe 'handle req->path:x64 req->level' \\
            --bpf-filter {built("index_page")} -- true || echo $?
        nothing_is_left""")
    assert result.lines == ["1", "1", "2", "2"]
    for text in ("verifier refuses", "return *(int *)kp_arg", "invalid mem access", "Add :string",
                 "reads 'file->f_mode', which no probe has", "use --filter there"):
        assert text in result.stderr
    assert not (tmp_path / "perf.data").exists()


def test_hooks_use_the_maps_of_the_filter(bpf, built, compile, tmp_path):
    hook = compile(SOURCES / "threshold_hook.c", HOOK_FLAGS)
    result = bpf(f"""
        kp record -q {TICK} --bpf-filter {built("threshold")} --hook {hook} -- ./tally count 111
        nothing_is_left""")
    assert recorded(tmp_path) == list(range(15, 111))
    assert sorted(result.lines) == ["dropped 10 of the 00s", "dropped 5 of the 10s",
                                    "started 1, perf.data has 96 samples"]


@one_kernel
@pytest.mark.parametrize("fault, ran, said", [
    ("crash start", ["start"], "record_start of '.*' crashed .Segmentation fault"),
    ("hang end", ["start", "end"], "record_end of '.*' did not return within 2 s"),
    ("exit end", ["start", "end"], "record_end of '.*' exited with status 3"),
])
def test_a_bad_hook_leaves_the_recording_whole(bpf, compile, tmp_path, fault, ran, said):
    hook = compile(SOURCES / "bad_hook.c", HOOK_FLAGS)
    result = bpf(f"""FAULT='{fault}' kp record -q -o - {TICK} --hook {hook} --hook-timeout 2000 \\
                     -- ./tally count 111 >pipe""")
    assert re.findall(r"^in (\w+)", result.stderr, re.M) == ran
    assert re.search(said, result.stderr)
    piped = perf(tmp_path, "script", "-i", "-", input=(tmp_path / "pipe").read_bytes())
    assert len(piped.lines) == 111
