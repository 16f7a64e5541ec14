"""Runs a script's handlers as perf would. cli/script_python.c describes what it reads."""
import json
import os
import signal
import sys
import traceback
from base64 import b64decode
from types import ModuleType
from typing import IO, Any, Callable, NamedTuple, Optional

Handler = Callable[..., object]


class Sample(NamedTuple):
    event: int
    pid: int
    tid: int
    cpu: int
    ip: int
    time: int
    period: int
    phys_addr: int
    addr: int
    weight: int
    transaction: int
    datasrc: int
    cpumode: int
    comm: str
    raw: str
    values: list[Any]
    place: dict[str, Any]
    callchain: list[dict[str, Any]]


NUMBERS = Sample._fields[1:Sample._fields.index("comm")]


def takes(handler: Optional[Handler], count: int) -> bool:
    code = getattr(handler, "__code__", None)
    return code is not None and code.co_argcount == count


def decode(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return value[1:] if value[0] is None else bytearray(b64decode(value[0]))


class Event:
    def __init__(self, description: dict[str, Any], script: dict[str, Any]) -> None:
        self.script = script
        self.name: str = description["name"]
        self.attr = b64decode(description["attr"])
        self.handler_name: Optional[str] = description.get("handler")
        self.fields: list[str] = description.get("fields", [])
        self.common: int = description.get("common", 0)
        core: Any = sys.modules["Core"]
        for entry in description.get("value_names", []):
            about = self.handler_name, entry["field"]
            if entry["delimiter"] is None:
                core.define_symbolic_value(*about, entry["value"], entry["name"])
            else:
                core.define_flag_field(*about, entry["delimiter"])
                core.define_flag_value(*about, entry["value"], entry["name"])

    def describe(self, sample: Sample) -> dict[str, Any]:
        numbers = dict(zip(NUMBERS, sample[1:]))
        return {"ev_name": self.name, "attr": self.attr, "sample": numbers,
                "raw_buf": b64decode(sample.raw), "comm": sample.comm, **sample.place,
                "callchain": sample.callchain, "brstack": [], "brstacksym": [],
                "iregs": "", "uregs": ""}

    def deliver(self, sample: Sample) -> None:
        if not self.handler_name:
            if "process_event" in self.script:
                self.script["process_event"](self.describe(sample))
            return
        context = dict(zip(self.fields[:self.common], sample.values))
        values = map(decode, sample.values[self.common:])
        common = (sample.cpu, *divmod(sample.time, 10**9), context.get("common_pid", sample.tid),
                  sample.comm, sample.callchain)
        handler = self.script.get(self.handler_name)
        if callable(handler):
            arguments = [self.handler_name, context, *common, *values]
        else:
            handler = self.script.get("trace_unhandled")
            names = ["common_cpu", "common_s", "common_ns", "common_pid", "common_comm",
                     "common_callchain", *self.fields[self.common:]]
            arguments = [self.handler_name, context, dict(zip(names, (*common, *values)))]
        if takes(handler, len(arguments) + 1):
            arguments.append(self.describe(sample))
        if handler:
            handler(*arguments)


def load(name: str, source: bytes, path: str) -> dict[str, Any]:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return vars(module)


def run(stream: IO[bytes], path: str) -> None:
    with open(path, "rb") as file:
        script = load("__main__", file.read(), path)
    events: dict[int, Event] = {}
    script.get("trace_begin", lambda: None)()
    for line in stream:
        message = json.loads(line)
        if isinstance(message, list):
            events[message[0]].deliver(Sample(*message))
        elif message:
            events[message["index"]] = Event(message, script)
        else:
            sys.stdout.flush()
    script.get("trace_end", lambda: None)()


def main(stream: IO[bytes], sources: dict[str, str], argv: list[str]) -> None:
    # On a first Ctrl-C kp ends the input, so that trace_end() still runs.
    signal.signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, signal.SIG_DFL))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.environ.setdefault("PERF_EXEC_PATH", "/usr/lib/perf-core")
    sys.argv = argv
    sys.path.insert(0, os.path.dirname(os.path.abspath(argv[0])))
    for name, source in sources.items():
        load(name, source.encode(), f"<kp {name}>")
    try:
        run(stream, argv[0])
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename == "<kp>":
            frames = frames.tb_next
        sys.stdout.flush()
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)
