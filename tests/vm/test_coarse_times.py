"""A file without a build ID, in an image whose files all have one made-up time."""
import pytest

from harness.probes import file_offset, symbols
from harness.process import run


@pytest.mark.series("6.12")
def test_its_index_is_kept_and_never_stale(guest, tmp_path):
    expected = []
    for name, order in ("a", ("one", "two")), ("b", ("two", "one")):
        program = tmp_path / name / "app"
        program.parent.mkdir()
        (tmp_path / "app.c").write_text(
            "".join(f"int {each}(void) {{ return 1; }}\n" for each in order) + "int main() {}\n")
        run("gcc", "-g", "-Wl,--build-id=none", "app.c", "-o", program, cwd=tmp_path)
        run("/sbin/mkfs.ext4", "-q", "-d", name, f"{name}.img", "2M", cwd=tmp_path)
        for field in "ctime @1000", "ctime_extra 0", "mtime @1000", "mtime_extra 0":
            run("/sbin/debugfs", "-w", "-R", f"sif /app {field}", f"{name}.img", cwd=tmp_path)
        place = hex(file_offset(program, dict(symbols(program, "T"))["one"]))
        expected += ["1000.000", "Indexing", place, place]
    result = guest.run("""
        export HOME=$(mktemp -d -p /run); modprobe loop; mkdir $HOME/image
        for name in a b; do
            mount -o ro $name.img $HOME/image; stat -c %.3Z $HOME/image/app
            for run in 1 2; do
                kp probe -v -x $HOME/image/app -D one 2>&1 |
                    sed -n 's/.*\\(Indexing\\).*/\\1/p; s/^p:.*://p'
            done
            umount $HOME/image
        done""")
    assert result.lines == expected and expected[2] != expected[-1]
