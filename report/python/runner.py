"""Runs a script's handlers as perf would. cli/script/feed.c describes what it reads."""
import inspect
import os
import pickle
import signal
import sys
import traceback
from io import BufferedReader
from types import ModuleType
from typing import Any, Callable, Optional

Handler = Callable[..., object]

NUMBERS = ["pid", "tid", "cpu", "ip", "time", "period", "phys_addr", "addr", "weight",
           "transaction", "datasrc", "cpumode"]
COMMON = ["common_cpu", "common_s", "common_ns", "common_pid", "common_comm", "common_callchain"]
BEFORE_FIELDS = 2 + len(COMMON)  # after the event's name and the context


def parameters(handler: Optional[Handler]) -> Optional[list[str]]:
    """None unless it is a plain function with a fixed number of them."""
    if not inspect.isfunction(handler) or handler.__code__.co_flags & inspect.CO_VARARGS:
        return None
    return list(handler.__code__.co_varnames[:handler.__code__.co_argcount])


class Event:
    def __init__(self, description: dict[str, Any], script: dict[str, Any]) -> None:
        self.script = script
        self.name: str = description["name"]
        self.attr: bytes = description["attr"]
        self.handler_name: Optional[str] = description.get("handler")
        self.fields: list[str] = description.get("fields", [])
        self.keys = COMMON + self.fields
        self.handler: Optional[Handler] = None
        self.takes_sample = False
        self.picks: Optional[list[int]] = None  # of `keys`, for a handler that lacks some
        if description["switches"] and "context_switch" in script:
            print("Warning: kp does not call context_switch(). Record sched:sched_switch instead.",
                  file=sys.stderr)
        core: Any = sys.modules["Core"]
        for field, delimiter, value, name in description.get("value_names", []):
            if delimiter is None:
                core.define_symbolic_value(self.handler_name, field, value, name)
            else:
                core.define_flag_field(self.handler_name, field, delimiter)
                core.define_flag_value(self.handler_name, field, value, name)

    def bind(self, handler: Handler, count: int) -> None:
        """Finds out how to call it, if perf would pass `count` arguments and then the sample."""
        names = parameters(handler)
        self.handler, self.picks = handler, None
        self.takes_sample = names is not None and len(names) == count + 1
        if names is None or len(names) >= count or handler is self.script.get("trace_unhandled"):
            return
        # Written for a kernel in which the event had fewer fields. perf would give up.
        wanted = names[BEFORE_FIELDS:]
        if len(names) < BEFORE_FIELDS or not set(wanted) <= set(self.fields):
            sys.exit(f"kp script: {self.handler_name}() does not fit the event. After its first "
                     f"{BEFORE_FIELDS} parameters come the fields: {', '.join(self.fields)}\n"
                     "  To see a handler that fits: kp script -g python")
        self.picks = [self.keys.index(name) for name in COMMON + wanted]

    def describe(self, arguments: tuple[Any, ...], details: bytes) -> dict[str, Any]:
        raw, place, *numbers = pickle.loads(details)
        comm, callchain = arguments[len(COMMON) - 2:len(COMMON)]
        return {"ev_name": self.name, "attr": self.attr, "sample": dict(zip(NUMBERS, numbers)),
                "raw_buf": raw, "comm": comm, **place, "callchain": callchain, "brstack": [],
                "brstacksym": [], "iregs": "", "uregs": ""}

    def deliver(self, context: object, arguments: tuple[Any, ...], details: bytes) -> None:
        if not self.handler_name:
            if "process_event" in self.script:
                self.script["process_event"](self.describe(arguments, details))
            return
        handler = self.script.get(self.handler_name)
        is_own = callable(handler)
        if not is_own:
            handler = self.script.get("trace_unhandled")
        if not handler:
            return
        if handler is not self.handler:
            self.bind(handler, BEFORE_FIELDS + len(self.fields) if is_own else 3)
        given = arguments
        if not is_own:
            given = (dict(zip(self.keys, arguments)),)
        elif self.picks:
            given = tuple(arguments[index] for index in self.picks)
        if self.takes_sample:
            given += (self.describe(arguments, details),)
        handler(self.handler_name, context, *given)


def load(name: str, source: bytes, path: str) -> dict[str, Any]:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return vars(module)


def run(stream: BufferedReader, path: str) -> None:
    with open(path, "rb") as file:
        script = load("__main__", file.read(), path)
    if script.get("perf_db_export_mode"):
        sys.exit(f"kp script: {path} needs perf's database export, which kp lacks\n"
                 "  For a line of JSON for each event: kp script --json")
    events: list[Event] = []
    script.get("trace_begin", lambda: None)()
    while stream.peek():
        for message in pickle.load(stream):
            if isinstance(message, tuple):
                index, context, arguments, details = message
                events[index].deliver(context, arguments, details)
            elif message:
                events.append(Event(message, script))
            else:
                sys.stdout.flush()
    script.get("trace_end", lambda: None)()


def main(stream: BufferedReader, sources: dict[str, str], argv: list[str]) -> None:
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
