"""Help, hints, the pager, the man pages, and the options that the manual names."""
import os
import re

import pytest

from harness import BUILD, KP, ROOT
from harness.cache import perf
from harness.process import run
from harness.terminal import on_terminal

COMMANDS = [name for name in re.findall(r"^  ([a-z-]+(?: [a-z]+)?)  ", run(KP, "help").stdout, re.M)
            if name not in ("help", "version")]


def long_options(text):
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.M))


def test_version_names_the_optional_parts(kp):
    version, features = kp("--version").lines
    assert re.fullmatch(r"kp \d+\.\d+\.\d+", version)
    assert {word[1:] for word in features.split()[1:]} >= {"capstone", "debuginfod", "man"}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_man_page_and_completion_agree(kp, command):
    usage = kp(*command.split(), "--help").stdout
    assert usage == kp("help", *command.split()).stdout and "\nExamples:\n  " in usage
    path = BUILD / f"packaging/man1/kp-{command.replace(' ', '-')}.1"
    page = run("man", "--warnings", "-l", path, env={"MANWIDTH": 400, "LC_ALL": "C"})
    assert page.stderr == ""
    shown, _, hidden = page.stdout.partition("\nOPTIONS\n")[2].partition("\nALSO ACCEPTED\n")
    assert long_options(shown) == long_options(usage)
    offers = kp("__complete", f"kp {command} --").lines[1:]
    assert {"--" + offer.partition("\t")[0] for offer in offers} == long_options(usage)
    for name in long_options(hidden):
        kp(*command.split(), "--help", name, "--help")
    for example in usage.partition("\nExamples:\n")[2].splitlines():
        assert example.strip() in page.stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_in_the_overview_page_and_completes(kp, command):
    page = run("man", "-l", BUILD / "packaging/man1/kp.1", env={"MANWIDTH": 400, "LC_ALL": "C"})
    assert f" kp-{command.replace(' ', '-')}(1)" in page.stdout
    *first, last = command.split()
    offers = kp("__complete", " ".join(["kp", *first, ""])).lines[1:]
    assert last in [offer.partition("\t")[0] for offer in offers]


def options_in(text):
    """Long and short ones, as they head the entries of a man page."""
    forms = re.findall(r"^ {7}(-\w\b)?(?:, )?(--[\w-]+)?", text, re.M)
    return {form for pair in forms for form in pair if form}


def unknown_options(text, known):
    """Those in a kp command must be that command's, and a long one on its own must be some's."""
    blocks = re.findall(r"^    (?:[$#] )?(.*)", text.replace("\\\n", ""), re.M)
    for code in blocks + re.findall(r"`([^`]+)`", re.sub(r"^```.*", "", text, flags=re.M)):
        code = re.sub(r"'[^']*'| # .*", " ", code)
        if code.startswith("--"):
            everyones = set().union(*known.values())
            yield from set(re.findall(r"--[\w-]+", code.partition(" -- ")[0])) - everyones
        names = "|".join(sorted(known, key=len, reverse=True))
        for command, rest in re.findall(rf"\bkp ({names})\b(.*?)(?: -- |\||$)", code):
            yield from set(re.findall(r" (--[\w-]+|-[a-zA-Z])", rest)) - known[command]


def test_every_option_in_the_manual_exists():
    known = {command: options_in(run(
        "man", "-l", BUILD / f"packaging/man1/kp-{command.replace(' ', '-')}.1",
        env={"MANWIDTH": 400, "LC_ALL": "C"}).stdout) for command in COMMANDS}
    wrong = "`--none`, `--by`\n\n    $ kp list -z --json | ls -Z\n    kp why --by -- ls -Z\n"
    assert sorted(unknown_options(wrong, known)) == ["--by", "--none", "-z"]
    # These pages are about the options of perf and of ./dev.
    skipped = "perf-differences.md", "testing.md"
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]
    assert [(page.name, option) for page in pages if page.name not in skipped
            for option in unknown_options(page.read_text(), known)] == []


@pytest.mark.parametrize("words, said", [
    (["buildid-lst"], "Did you mean kp buildid-list?"),
    (["buildid-cache", "--lsit"], "Did you mean --list?"),
    (["buildid-cache", "--pr"], "could be any of: --prune-size --prune-age"),
    (["buildid-cache", "-a"], "-a needs a value"),
    (["buildid-cache", "--list=1"], "--list takes no value"),
    (["buildid-cache", "-lk", "x"], "perf's option -k (--kcore) is not supported"),
    (["--verison"], "Did you mean --version?"),
    (["-x", "bash", "probe"], "no option -x before a command"),
    (["--paginate", "list"], "perf's option --paginate is not supported"),
    (["top"], "perf's command 'top' is not supported"),
    (["--buildid-dir"], "needs a value"),
    ([], "Usage: kp COMMAND"),
])
def test_mistakes_get_a_hint(kp, words, said):
    result = kp(*words, status=2)
    assert said in result.stderr and result.stdout == ""


@pytest.mark.parametrize("command", [name for name in COMMANDS
                                     if " " not in name and name not in ("test", "why")])
def test_each_option_of_perf_is_taken_or_refused_by_name(kp, command):
    theirs = perf(kp.home, command, "-h", status=None)
    names = set(re.findall(r"^ {4,8}(?:-\w, )?(--[\w-]+)", theirs.stdout + theirs.stderr, re.M))
    assert names
    for name in sorted(names - long_options(kp(command, "--help").stdout)):
        result = kp(command, "--help", name, "--help", status=None)
        hidden_spelling = result.status == 0
        assert hidden_spelling or f"perf's option {name} is not supported" in result.stderr


def test_a_full_disk_is_a_failure(kp):
    result = run("sh", "-c", '"$0" help >/dev/full', kp.path, status=1)
    assert "cannot write the output" in result.stderr


def test_pager(kp):
    listing = "buildid-cache", "--sizes"
    plain = kp(*listing, env={"PAGER": "false"}).stdout
    marked = "".join(f"> {line}\n" for line in plain.splitlines())
    pager = {"PAGER": "sed 's/^/> /'"}
    assert on_terminal(kp, *listing, env=pager) == (0, marked)
    both = {"PAGER": "false", "KP_PAGER": pager["PAGER"]}
    assert on_terminal(kp, *listing, env=both) == (0, marked)
    assert on_terminal(kp, "--no-pager", *listing, env=pager) == (0, plain)
    assert on_terminal(kp, *listing, env=pager | {"KP_PAGER": ""}) == (0, plain)
    status, shown = on_terminal(kp, *listing, env={"PAGER": "no-such-pager"})
    assert status == 0 and "cannot start the pager" in shown and shown.endswith(plain)


def test_calls_only_what_musl_has_too():
    def names(*args):
        return [line.split()[-1] for line in run("nm", "-D", *args).lines]

    musl = set(names("--defined-only", f"/lib/ld-musl-{os.uname().machine}.so.1"))
    called = {name.partition("@")[0] for name in names("-u", KP) if "@GLIBC" in name}
    # The libraries that are linked into kp may call more.
    called &= set(run("nm", "-uj", *BUILD.glob("libkp-*.a")).lines)
    # glibc's headers turn standard calls into these.
    called = {re.sub(r"^__isoc\d+_|^__xpg_|64$", "", name) for name in called}
    assert len(called) > 50
    assert {name for name in called - musl if not name.startswith("__")} == set()
    assert "strerror_r" not in called  # Its result differs between the two.


def test_colour_is_for_terminals_and_can_be_refused(kp, compile):
    listing = "--no-pager", "probe", "-x", compile("cache_marked.c", name="app"), "-L", "sell"
    plain = kp(*listing).stdout
    status, coloured = on_terminal(kp, *listing, env={"NO_COLOR": ""})
    assert status == 0 and coloured != plain == re.sub(r"\x1b\[[\d;]*m", "", coloured)
    for refusal in {"NO_COLOR": "1"}, {"TERM": "dumb"}:
        assert on_terminal(kp, *listing, env=refusal) == (0, plain)
