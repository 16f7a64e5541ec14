"""A program whose every name and path tries to add a tracefs command or to drive a terminal."""
from . import FIXTURES

ROOM = "Q" * 32
TEXT = b"\np:evil vfs_read #;\x1b[2J\r\xc2\x9b\xff\xa0".ljust(len(ROOM), b"x")


def hostile_program(compile, folder):
    """Returns its path. Its source lies beside it, with the same bytes in its name and text."""
    source = folder / f"source{ROOM}.c"
    source.write_bytes((FIXTURES / "named.c").read_bytes())
    data = compile(source, "-O2 -g -Wl,--build-id").read_bytes()
    odd = TEXT.decode(errors="surrogateescape")
    (folder / f"source{odd}.c").write_bytes(
        source.read_bytes().replace(ROOM.encode(), TEXT.replace(b"\n", b"")))
    program = folder / f"program{odd}"
    program.write_bytes(data.replace(ROOM.encode(), TEXT))
    program.chmod(0o755)
    return program


def is_tame(text):
    """Whether no name began a line of `text`, and a terminal would only show it."""
    return (text.replace("\n", "").replace("\t", "").isprintable()
            and not any(line.lstrip().startswith("p:evil") for line in text.split("\n")))
