"""Runs a script's handlers as perf would. cli/script_python.c describes what it reads."""
import inspect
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
COMMON = ["common_cpu", "common_s", "common_ns", "common_pid", "common_comm", "common_callchain"]
BEFORE_FIELDS = 2 + len(COMMON)  # after the event's name and the context


def parameters(handler: Optional[Handler]) -> Optional[list[str]]:
    """None unless it is a plain function with a fixed number of them."""
    if not inspect.isfunction(handler) or handler.__code__.co_flags & inspect.CO_VARARGS:
        return None
    return list(handler.__code__.co_varnames[:handler.__code__.co_argcount])


def decode(value: list[Any]) -> object:
    return value[1:] if value[0] is None else bytearray(b64decode(value[0]))


class Event:
    def __init__(self, description: dict[str, Any], script: dict[str, Any]) -> None:
        self.script = script
        self.name: str = description["name"]
        self.attr = b64decode(description["attr"])
        self.handler_name: Optional[str] = description.get("handler")
        self.fields: list[str] = description.get("fields", [])
        self.common: int = description.get("common", 0)
        self.own = self.fields[self.common:]
        self.handler: Optional[Handler] = None
        self.takes_sample = False
        self.picks: Optional[list[int]] = None  # of the fields, for a handler that lacks some
        if description["switches"] and "context_switch" in script:
            print("Warning: kp does not call context_switch(). Record sched:sched_switch instead.",
                  file=sys.stderr)
        core: Any = sys.modules["Core"]
        for entry in description.get("value_names", []):
            about = self.handler_name, entry["field"]
            if entry["delimiter"] is None:
                core.define_symbolic_value(*about, entry["value"], entry["name"])
            else:
                core.define_flag_field(*about, entry["delimiter"])
                core.define_flag_value(*about, entry["value"], entry["name"])

    def bind(self, handler: Handler, count: int) -> None:
        """Finds out how to call it, if perf would pass `count` arguments and then the sample."""
        names = parameters(handler)
        self.handler, self.picks = handler, None
        self.takes_sample = names is not None and len(names) == count + 1
        if names is None or len(names) >= count or handler is self.script.get("trace_unhandled"):
            return
        # Written for a kernel in which the event had fewer fields. perf would give up.
        wanted = names[BEFORE_FIELDS:]
        if len(names) < BEFORE_FIELDS or not set(wanted) <= set(self.own):
            sys.exit(f"kp script: {self.handler_name}() does not fit the event. After its first "
                     f"{BEFORE_FIELDS} parameters come the fields: {', '.join(self.own)}\n"
                     "  To see a handler that fits: kp script -g python")
        self.picks = [self.own.index(name) for name in wanted]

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
        handler = self.script.get(self.handler_name)
        is_own = callable(handler)
        if not is_own:
            handler = self.script.get("trace_unhandled")
        if not handler:
            return
        if handler is not self.handler:
            self.bind(handler, BEFORE_FIELDS + len(self.own) if is_own else 3)
        context = dict(zip(self.fields, sample.values[:self.common]))
        values = [decode(value) if isinstance(value, list) else value
                  for value in sample.values[self.common:]]
        if self.picks is not None:
            values = [values[index] for index in self.picks]
        arguments = [sample.cpu, *divmod(sample.time, 10**9),
                     context.get("common_pid", sample.tid), sample.comm, sample.callchain, *values]
        if not is_own:
            arguments = [dict(zip(COMMON + self.own, arguments))]
        if self.takes_sample:
            arguments.append(self.describe(sample))
        handler(self.handler_name, context, *arguments)


def load(name: str, source: bytes, path: str) -> dict[str, Any]:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return vars(module)


def run(stream: IO[bytes], path: str) -> None:
    with open(path, "rb") as file:
        script = load("__main__", file.read(), path)
    if script.get("perf_db_export_mode"):
        sys.exit(f"kp script: {path} needs perf's database export, which kp lacks\n"
                 "  For a line of JSON for each event: kp script --json")
    events: dict[int, Event] = {}
    script.get("trace_begin", lambda: None)()
    parse = json.JSONDecoder().raw_decode
    for line in stream:
        message, _ = parse(line.decode())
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
