"""A QEMU guest that boots a Debian kernel on this machine's files and runs scripts as root.

The guest has two CPUs and no network. It sees this machine's files through a copy-on-write layer,
as they were when it first read them. One folder is shared both ways, live, under its own path.
A script is a file in that folder; the second serial port carries the order to run it and its exit
status (guest-agent).
"""
import contextlib
import fcntl
import grp
import os
import select
import shlex
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from . import BUILD, ROOT
from .kernel import Unavailable, fetch
from .process import Result, decode, run

HERE = Path(__file__).parent
VIRTIOFSD = "/usr/lib/qemu/virtiofsd"
BUSYBOX = "/bin/busybox"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SUDO = [] if os.geteuid() == 0 else ["sudo", "-n"]
BOOT_SECONDS = 300
REPLY_SECONDS = 60


class GuestError(Exception):
    """The guest died, or a script ran out of time."""


@dataclass
class Board:
    """What depends on the guest's processor."""
    qemu: str
    options: tuple
    second_port: tuple
    console: str
    agent_port: str
    build: Path
    programs: Path = None  # a root whose usr replaces this machine's


def board_for(kernel):
    if kernel.series != "arm64":
        # Without rdrand, the first reader of /dev/urandom waits two seconds for entropy.
        return Board("qemu-system-x86_64",
                     ("-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand"),
                     ("-serial", "stdio"), "ttyS0", "ttyS1", BUILD)
    build = ROOT / "build-arm64"
    if not (build / "kp").exists():
        raise Unavailable("build-arm64/kp is missing: run ./dev cross")
    # Return addresses are signed, as on today's servers, but by an algorithm that is quick.
    return Board("qemu-system-aarch64",
                 ("-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off,sme=off,lpa2=off"),
                 ("-chardev", "stdio,id=agent", "-device", "pci-serial,chardev=agent"),
                 "ttyAMA0", "ttyS0", build, fetch("arm64-root"))


def check_machine(board):
    for program in board.qemu, VIRTIOFSD, BUSYBOX, "cpio":
        if not shutil.which(program):
            raise Unavailable(f"{program} is missing: ./dev installs it; see docs/testing.md")
    if SUDO and not (shutil.which("sudo") and run(*SUDO, "true", status=None).status == 0):
        raise Unavailable("virtiofsd needs root: run sudo -v first")


def write_initrd(kernel, board, shared, folder):
    tree = folder / "initrd"
    for name in "bin", "modules":
        (tree / name).mkdir(parents=True)
    shutil.copy(f"{board.programs or ''}{BUSYBOX}", tree / "bin")
    shutil.copy(HERE / "guest-init", tree / "init")
    shutil.copy(HERE / "guest-agent", tree / "agent")
    settings = {"tree": kernel.root, "release": kernel.release, "source": kernel.source.name,
                "shared": shared, "build": board.build, "programs": board.programs or "",
                "port": board.agent_port}
    (tree / "settings").write_text(
        "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in settings.items()))

    needed = run("/sbin/modprobe", "-d", kernel.root, "-S", kernel.release, "-a", "--show-depends",
                 "virtio_pci", "virtiofs", "overlay").lines
    modules = dict.fromkeys(line.removeprefix("insmod ").strip()
                            for line in needed if line.startswith("insmod "))
    for order, module in enumerate(modules):
        (tree / f"modules/{order:02}.ko").write_bytes(run("xz", "-dcf", module, binary=True).stdout)

    names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    run("cpio", "-o", "-H", "newc", "-R", "0:0", "-O", "../initrd.cpio", input=names, cwd=tree)
    return folder / "initrd.cpio"


class Guest:
    """Boots on first use. Scripts start in `dir`, which is `shared` unless set.

    If it `counts_instructions`, each instruction takes one nanosecond by the guest's clocks.
    """

    def __init__(self, kernel, shared, counts_instructions=False):
        self.clock = ("-icount", "shift=0,sleep=off") if counts_instructions else ()
        self.board = board_for(kernel)
        check_machine(self.board)
        self.kernel = kernel
        self.shared = self.dir = Path(shared).resolve()
        self.qemu = None
        self.dirty = False
        self.randomizes_addresses = True
        self.resources = contextlib.ExitStack()

    def run(self, script, status=0, timeout=180):
        """Runs `script` under `bash -e` and checks its exit status (None: any)."""
        __tracebackhide__ = True
        if not self.running():
            self.reboot()
        self.dirty = True
        job = Path(tempfile.mkdtemp(dir=self.jobs))
        path = f"{self.board.build}:{PATH}"
        (job / "script").write_text(
            f"export PATH={shlex.quote(path)}; cd {shlex.quote(str(self.dir))}; {script}\n")
        reply = self._ask(f"run {timeout:.0f} {2 * self.randomizes_addresses} {job}",
                          timeout + REPLY_SECONDS)
        result = Result(script, -1 if reply == "timeout" else int(reply),
                        decode((job / "stdout").read_bytes()),
                        decode((job / "stderr").read_bytes()))
        if SUDO:
            run(*SUDO, "chown", "-hR", os.getuid(), self.shared, status=None)
        if reply == "timeout":
            raise GuestError(f"no end after {timeout} s: {result}")
        return result.check(status)

    def clean(self):
        """Ends what scripts left running, and removes all probes and trace data."""
        if self.running() and self.dirty and self._ask("clean", REPLY_SECONDS) != "0":
            self.stop()
        self.dirty = False

    def running(self):
        return self.qemu is not None and self.qemu.poll() is None

    def reboot(self):
        self.stop()
        try:
            self._boot()
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.resources.close()
        self.qemu = None

    def _boot(self):
        if "KP_GUEST_LOCK" in os.environ:
            lock = self.resources.enter_context(open(os.environ["KP_GUEST_LOCK"], "a"))
            fcntl.flock(lock, fcntl.LOCK_EX)
        # Not under `shared`: a socket's path must be short.
        self.work = Path(self.resources.enter_context(tempfile.TemporaryDirectory(prefix="kp-")))
        self.jobs = self.resources.enter_context(
            tempfile.TemporaryDirectory(prefix=".jobs-", dir=self.shared))
        command = [
            # With a thread for each CPU, QEMU before 8.1 can go on running code that the kernel
            # has patched since, and the guest dies with "Oops: int3".
            "setpriv", "--pdeathsig", "KILL", self.board.qemu, "-accel", "tcg,thread=single",
            *self.board.options, *self.clock, "-smp", "2", "-m", "4G",
            "-object", "memory-backend-memfd,id=mem,size=4G,share=on", "-numa", "node,memdev=mem",
            "-nodefaults", "-display", "none", "-no-reboot",
            "-serial", f"file:{self.work}/console", *self.board.second_port,
            *self._share("host", "/", "cache=always"),
            *self._share("shared", self.shared, "cache=auto,timeout=0"),
            "-kernel", self.kernel.vmlinuz,
            "-initrd", write_initrd(self.kernel, self.board, self.shared, self.work),
            # A loaded host can make the kernel's check of the emulated timer fail.
            "-append", f"console={self.board.console} quiet panic=-1 mitigations=off "
                       "cryptomgr.notests no_timer_check",
        ]
        self.qemu = self.resources.enter_context(subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log("qemu"),
            bufsize=0))
        self.resources.callback(self.qemu.kill)
        self._reply(BOOT_SECONDS)

    def _log(self, name):
        return self.resources.enter_context(open(self.work / name, "w"))

    def _share(self, tag, folder, caching):
        """Serves `folder`, and returns the options that attach it to QEMU."""
        socket = self.work / f"{tag}.sock"
        # It keeps each file open that the guest has seen, and sudo may allow it only 1,024.
        daemon = self.resources.enter_context(subprocess.Popen(
            [*SUDO, "sh", "-c", 'ulimit -n "$(ulimit -Hn)"; exec "$@"', "sh",
             VIRTIOFSD, f"--socket-path={socket}",
             f"--socket-group={grp.getgrgid(os.getgid()).gr_name}",
             "-o", f"source={folder},{caching},sandbox=chroot"],
            stdin=subprocess.DEVNULL, stdout=self._log(tag), stderr=subprocess.STDOUT))
        self.resources.callback(daemon.terminate)
        while "Waiting for vhost-user" not in self._read(tag):
            if daemon.poll() is not None:
                raise Unavailable(f"virtiofsd did not start: {self._read(tag)}")
            time.sleep(0.02)
        return ["-chardev", f"socket,id={tag},path={socket}",
                "-device", f"vhost-user-fs-pci,chardev={tag},tag={tag}"]

    def _read(self, name):
        path = self.work / name
        return decode(path.read_bytes()) if path.exists() else ""

    def _ask(self, order, seconds):
        self.qemu.stdin.write(f"{order}\n".encode())
        return self._reply(seconds)

    def _reply(self, seconds):
        ready, _, _ = select.select([self.qemu.stdout], [], [], seconds)
        line = self.qemu.stdout.readline() if ready else b""
        if not line:
            said = self._read("qemu") + self._read("console")[-6000:]
            self.stop()
            raise GuestError(f"the guest {'died' if ready else 'hangs'}:\n{said}")
        return line.decode().strip()
