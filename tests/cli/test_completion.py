"""Tab in real shells, and what kp offers them."""
import os
import pty
import select
import shutil
import time

import pytest

from harness import ROOT
from harness.probes import symbols


@pytest.fixture
def app(compile, tmp_path):
    return shutil.copy(compile("cache_marked.c", name="app"), tmp_path)


def offered(kp, line):
    kind, *matches = kp("__complete", line).lines
    return [match.partition("\t")[0] for match in matches] if matches else kind


@pytest.mark.parametrize("line, expected", [
    ("kp buildid-", ["cache", "list"]),
    ("kp --no-pager help pro", ["be"]),
    ("kp stat re", ["cord", "port"]),
    ("kp --ver", ["sion"]),
    ("kp probe -x app --no-i", ["nlines"]),
    ("kp probe --symfs ", "folders"),
    ("kp probe --buildid-dir=", "folders"),
    ("kp probe --import=a", "files"),
    ("kp record -e cpu-clock -- ", "commands"),
    ("kp record ls -", "files"),
    ("kp stat -e cpu-clock,task-c", ["lock"]),
    ("kp probe -x ./app se", ["ll"]),
    ("kp probe -x ./app -L se", ["ll"]),
    ("kp probe -x ./app 'name=se", ["ll"]),
    ("kp probe -x ./app sell%r", ["eturn"]),
    ("kp probe -x ./app sell ", ["item", "price"]),
    ("kp probe -x ./app -a 'sell:3 price n=it", ["em"]),
    ("kp probe -x ./app -D \"sell item->", ["count", "name"]),
    ("kp probe -x ./app 'sell to", ["tal"]),
    ("kp probe -x ./app %shop:", ["sale", "total"]),
    ("kp record --exec app --probe 'sell pr", ["ice"]),
    ("kp trace -x app 'sell pr", ["ice"]),
    ("kp trace -x app --graph se", ["ll"]),
    ("kp trace -x app --path se", ["ll"]),
    ("kp stat --exec app --latency se", ["ll"]),
    ("kp why -x app se", ["ll"]),
    ("kp record --call-graph d", ["warf"]),
    ("kp probe -x ./gone se", "partial"),
    ("kp probe -x ./app 'sell ->", "partial"),
    ("kp nothing --", "words"),
])
def test_offers(kp, app, line, expected):
    assert offered(kp, line) == expected


@pytest.mark.parametrize("typed, expected", [
    ("pick job->retry.", ["again", "attempts"]),
    ("pick job->queue.next->p", ["revious"]),
    ("pick job->wo", ["rd"]),
    ("pick *job->qu", ["eue"]),
    ("pick (i + job->ta", ["g"]),
    ("pick items[job->lo", ["w"]),
    ("cast ((struct job *)data)->t", ["ag"]),
    ("cast container_of(node, struct job, queue)->ta", ["g"]),
    ("fill%return job@entry->ta", ["g"]),
    ("cast data->", "partial"),
])
def test_members_in_an_expression(kp, compile, typed, expected):
    assert offered(kp, f"kp trace -x {compile('whole/expressions.c')} '{typed}") == expected


def test_cached_markers_and_saved_probes(kp, app):
    kp("probe", "--cache", "-n", "-x", app, "paid=sell")
    assert offered(kp, "kp probe sdt_shop:s") == offered(kp, "kp record -e sdt_shop:s") == ["ale"]
    assert offered(kp, "kp probe --cache -d pa") == ["id"]


def test_every_function_is_offered_unless_it_needs_quoting(kp, compile, tmp_path):
    (tmp_path / "odd.c").write_text('void f(void) __asm__("\\"f;id\\""); void f(void) {}\n'
                                    "int main(void) { return 0; }")
    program = compile(tmp_path / "odd.c", "-O0")
    names = {name for name, _ in symbols(program)} - {"data_start"}
    assert "f;id" in names and set(offered(kp, f"kp probe -x {program} ")) == names - {"f;id"}


SHELLS = {
    "bash": (["bash", "--norc", "-i"], f"source {ROOT}/packaging/kp.bash"),
    "zsh": (["zsh", "-f", "-i"],
            "fpath=($PWD $fpath); autoload compinit; compinit -u -D; bindkey -e"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_in_a_shell(kp, app, tmp_path, shell):
    typed = {
        "kp buildid-l\t--js\t": "buildid-list --json",
        "kp probe -x app 'sel\t ite\t->co\t'": "probe -x app sell item->count",
        "kp probe --exec=./app %shop:sa\t": "probe --exec=./app %shop:sale",
        "kp probe --import=ap\t": "probe --import=app",
    }
    shutil.copy(ROOT / "packaging/kp.zsh", tmp_path / "_kp")
    command, setup = SHELLS[shell]
    child, terminal = pty.fork()
    if not child:
        os.chdir(tmp_path)
        os.execvpe(command[0], command, kp.env | {"TERM": "xterm"})
    spy = f'kp() {{ if [ $1 = __complete ]; then {kp.path} "$@"; else echo "$*" >>ran; fi; }}'
    ran = tmp_path / "ran"
    ran.write_text("")
    deadline = time.monotonic() + 60
    try:
        for count, line in enumerate([f"{spy}; {setup}; kp ready", *typed], 1):
            os.write(terminal, f"{line}\n".encode())
            while ran.read_text().count("\n") < count:
                assert time.monotonic() < deadline
                if select.select([terminal], [], [], 0.02)[0]:
                    os.read(terminal, 65536)
    finally:
        os.kill(child, 9)
        os.waitpid(child, 0)
        os.close(terminal)
    assert ran.read_text().splitlines() == ["ready", *typed.values()]
