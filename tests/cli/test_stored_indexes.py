"""What kp keeps of files that have no build ID, or no debug info."""
import os
import shutil
import time

from harness.probes import definitions, file_offset, symbols
from harness.process import run

TICK = 0.05


def offset_of(kp, program, name):
    result = kp("probe", "-v", "-x", program, "-D", name)
    [only] = definitions(result)
    return int(only.place.rpartition(":")[2], 16), "Indexing" in result.stderr


def true_offset(program, name):
    return file_offset(program, dict(symbols(program, "T"))[name])


def test_a_file_without_a_build_id_is_indexed_once_for_each_change(kp, tmp_path):
    program, built = tmp_path / "app", tmp_path / "built"
    for order in ("one", "two"), ("two", "one"):
        (tmp_path / "app.c").write_text(
            "".join(f"int {name}(void) {{ return 1; }}\n" for name in order) + "int main() {}\n")
        run("gcc", "-g", "-Wl,--build-id=none", "app.c", "-o", built, cwd=tmp_path)
        shutil.copyfile(built, program)
        os.utime(program, (1, 1))
        time.sleep(TICK)
        assert [offset_of(kp, program, "one") for _ in range(2)] == [
            (true_offset(program, "one"), True), (true_offset(program, "one"), False)]
    assert len(kp("buildid-cache", "--json").json()["builds"]) == 1


def test_many_symbols_are_kept_and_then_refused_as_a_pattern(kp, tmp_path):
    (tmp_path / "many.s").write_text("".join(
        f".globl f{n}\n.type f{n},@function\nf{n}: push %rbx; pop %rbx; ret\n.size f{n},3\n"
        for n in range(40000)))
    library = tmp_path / "many.so"
    run("gcc", "-shared", "-nostdlib", "-Wl,--build-id", "many.s", "-o", library, cwd=tmp_path)
    for _ in range(2):
        assert offset_of(kp, library, "f31234")[0] == true_offset(library, "f31234")
        [kept] = kp("buildid-cache", "--json").json()["builds"]
        assert kept["index_bytes"] > 40000
    assert "about 40000 sites" in kp("probe", "-x", library, "-D", "f*", status=1).stderr
