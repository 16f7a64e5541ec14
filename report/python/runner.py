"""Runs a script's handlers as perf would. cli/script/feed.c describes what it reads."""
import inspect
import json
import os
import pickle
import re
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
SAMPLE_NAME = re.compile(r"^d$|sample|dict")  # what handlers call their last parameter
ABSENT = ()  # the value of a field that belongs to other sites of the event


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
        self.is_typed = bool(description.get("typed"))
        listed = description.get("fields", [])
        self.fields: list[str] = [name for name, _, _ in listed]
        self.positional = [name for name, is_optional, _ in listed if not is_optional]
        self.at_entry = {name for name, _, at_entry in listed if at_entry}
        self.keys = COMMON + self.fields
        self.handler: Optional[Handler] = None
        self.takes_sample = False
        self.picks: Optional[list[int]] = None  # of `keys`, for a handler that lacks some
        entry = re.sub(r"__return(?=(_\d+)?$)", "__entry", self.handler_name or "")
        self.has_entry_handler = entry != self.handler_name and entry in script
        if self.has_entry_handler and self.at_entry:
            print(f"Warning: {entry}() is not called. {self.handler_name}() can take the "
                  "arguments of the entry.", file=sys.stderr)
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

    def arrange(self, order: list[str], names: list[str]) -> Optional[tuple[list[str], bool]]:
        """Fits the parameters `names` to the fields in `order`, then to others by name, and then
        to the sample. Gives the fields to pass and whether the sample follows, or None."""
        rest = names[len(order):]
        others = set(self.fields) - set(order)
        takes_sample = bool(rest) and (rest[-1] not in others or bool(SAMPLE_NAME.search(rest[-1])))
        named = rest[:len(rest) - takes_sample]
        fits = len(names) >= len(order) and set(named) <= others
        return (order + named, takes_sample) if fits else None

    def skips_entry(self, order: list[str], names: list[str]) -> bool:
        """Whether `names` were written for a return that has only the fields in `order`, as the
        events of the kernel do. With one parameter more, that may be a field or the sample."""
        if not names or self.at_entry & set(names[:len(order)]):
            return False
        if len(names) < len(self.positional):
            return True
        return (len(names) == len(order) + 1 and not self.at_entry & set(names)
                and (self.has_entry_handler or bool(SAMPLE_NAME.search(names[-1]))
                     or any(name == field and not field.startswith("__probe_")
                            for name, field in zip(names, order))))

    def choose_fields(self, names: list[str]) -> tuple[list[str], bool]:
        """What to pass to a handler with these parameters, as arrange() gives it."""
        own = names[BEFORE_FIELDS:]
        at_exit = [name for name in self.positional if name not in self.at_entry]
        found = self.arrange(at_exit, own) if self.skips_entry(at_exit, own) else None
        found = found or self.arrange(self.positional, own)
        if len(names) >= BEFORE_FIELDS and (found or len(own) > len(self.positional)):
            return found or (self.positional, False)
        # Written for a kernel in which the event had fewer fields. perf would give up.
        if len(names) < BEFORE_FIELDS or not set(own) <= set(self.fields):
            sys.exit(f"kp script: {self.handler_name}() does not fit the event. After its first "
                     f"{BEFORE_FIELDS} parameters come the fields: {', '.join(self.positional)}\n"
                     "  To see a handler that fits: kp script -g python")
        return own, False

    def bind(self, handler: Handler, is_own: bool) -> None:
        """Finds out how to call it."""
        names = parameters(handler)
        wanted, self.takes_sample = self.positional, names is not None and len(names) == 4
        if is_own and names is not None:
            wanted, self.takes_sample = self.choose_fields(names)
        self.handler, self.picks = handler, None
        if wanted != self.fields:
            self.picks = [*range(len(COMMON)),
                          *(len(COMMON) + self.fields.index(name) for name in wanted)]

    def name_values(self, names: list[str], values: tuple[Any, ...]) -> dict[str, Any]:
        if not self.is_typed:
            return dict(zip(names, values))
        return {name: value for name, value in zip(names, values) if value != ABSENT}

    def describe(self, arguments: tuple[Any, ...], details: bytes) -> dict[str, Any]:
        raw, place, notes, *numbers = pickle.loads(details)
        comm, callchain = arguments[len(COMMON) - 2:len(COMMON)]
        if self.is_typed:
            place["fields"] = self.name_values(self.fields, arguments[len(COMMON):])
            place.update(json.loads(notes) if notes else {})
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
            self.bind(handler, is_own)
        given = arguments
        if not is_own:
            given = (self.name_values(self.keys, arguments),)
        elif self.picks:
            given = tuple(arguments[index] for index in self.picks)
        if self.is_typed and ABSENT in given:
            given = tuple(None if value == ABSENT else value for value in given)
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
