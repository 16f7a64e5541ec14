"""With -p and -t, a name given to --exec means the file that the process maps."""
import re

import pytest

pytestmark = pytest.mark.aslr

one_kernel = pytest.mark.series("6.12")


@pytest.fixture
def script(guest, compile):
    """Runs in a folder with `server`, and copies 1 and 2 of libwork in `one` and `two`.

    kp's own search would find the second. `start COMMAND` makes $server, and `ask N` has it call
    the library N times.
    """
    one, two = (compile("copies.c", f"-O{copy} -g -shared -fPIC -DCOPY={copy} "
                        "-Wl,-soname,libwork.so.1", name="libwork.so.1") for copy in (1, 2))
    server = compile("copies.c", f"-O1 -g {one}", name="server")
    return lambda text, **options: guest.run(f"""
        cd $(mktemp -d); mkdir one two; cp {one} one; cp {two} two; cp {server} .
        export LD_LIBRARY_PATH=$PWD/two
        start() {{
            rm -f ask answer; mkfifo ask answer
            "$@" <ask >answer & server=$!
            exec 7>ask 8<answer; read -r _ <&8
        }}
        ask() {{ echo $1 >&7; read -r _ <&8; }}
        export -f ask
        {text}
        [[ -z $(<$T/dynamic_events) ]]""", **options)


def copies(result):
    return [int(copy) for copy in re.findall(r" (?:copy|arg1)=(\d+)", result.stdout)]


def counts(result):
    return [int(count) for count in re.findall(r"(?m)^(\d+),", result.stdout)]


@one_kernel
def test_another_copy(script):
    result = script("""
        cp /lib/x86_64-linux-gnu/libc.so.6 one/libc-2.so; ln -s libc-2.so one/libc.so.6
        start env LD_LIBRARY_PATH=$PWD/one ./server
        kp trace -p $server -x libwork 'tell copy' -- bash -c 'ask 2'
        kp record -t $server --exec libwork.so.1 --probe 'tell copy' -- bash -c 'ask 3'; kp script
        kp stat -x, -p $server --exec libc --probe getsid -- bash -c 'ask 7' 2>&1""")
    assert copies(result) == [1] * 5 and counts(result) == [7]
    assert "Warning" not in result.stderr


def test_upgraded_and_deleted_files(script):
    result = script("""
        start env LD_LIBRARY_PATH=$PWD/one ./server
        cp two/libwork.so.1 one/new; mv one/new one/libwork.so.1; rm server
        kp trace -p $server -x $PWD/one/libwork.so.1 'tell copy' -- bash -c 'ask 2'
        rm -r one
        kp stat -x, -p $server -e sdt_copies:told --exec libwork --probe tell \\
            --exec server --probe serve -- bash -c 'ask 5' 2>&1""")
    assert copies(result) == [1, 1] and counts(result) == [5, 5, 1]
    assert re.search(r"maps an old \S+/one/libwork.so.1", result.stderr)


def test_a_container(script):
    result = script("""
        start unshare -m sh -c 'mount --bind one two; exec ./server'
        kp trace -p $server -x libwork 'tell copy' -x $PWD/two/libwork.so.1 'work index' \\
            -- bash -c 'ask 2'""")
    assert copies(result) == [1, 1] and re.findall(r"index=(\d)", result.stdout) == ["0", "1"]


@one_kernel
def test_what_is_not_one_mapped_file_is_said(script):
    result = script("""
        sleep 1000 & idle=$!
        start ./server; other=$server; exec 5>&7 6<&8
        start env LD_LIBRARY_PATH=$PWD/one ./server
        kp trace -p $server,$other -x libwork tell -- true 2>several && false
        cat several >&2
        link=$(sed -n "s/.*Process $server maps .* which is //p" several)
        kp trace -p $server,$other -x $link 'tell copy' -- bash -c 'ask 1'
        kp trace -p $server -x two/libwork.so.1 'tell copy' -- bash -c 'ask 1'
        kp trace -p $idle -x libwork tell -- true""")
    assert copies(result) == [1]
    assert "libwork is 2 different files" in result.stderr
    assert re.search(r"Warning: process \d+ maps \S+/one/libwork.so.1, not two/", result.stderr)
    assert "Nothing that is watched maps libwork yet" in result.stderr
