"""The events of a recording, as an iterator.

    import kp
    for event in kp.events("perf.data"):
        print(event.name, event.comm, event.fields)

It runs `kp script`: the program named in the environment variable KP, or the one on the path.
"""
import json
import os
import subprocess
import tempfile
import warnings
from dataclasses import dataclass, field, fields
from typing import Any, Iterator, Optional, TypeVar, Union

__all__ = ["Error", "Event", "Frame", "events"]


class Error(Exception):
    """kp failed. With a damaged file, this comes after all the events that could be read."""


@dataclass
class Frame:
    """What is unknown, or was not recorded, is None."""
    ip: Optional[int] = None
    symbol: Optional[str] = None
    offset: Optional[int] = None
    dso: Optional[str] = None
    srcline: Optional[str] = None
    inlined: bool = False


@dataclass
class Event(Frame):
    name: Optional[str] = None
    time_ns: Optional[int] = None
    cpu: Optional[int] = None
    pid: Optional[int] = None
    tid: Optional[int] = None
    comm: Optional[str] = None
    period: Optional[int] = None
    addr: Optional[int] = None
    fields: dict[str, Any] = field(default_factory=dict)
    stack: list[Frame] = field(default_factory=list)  # innermost first
    names: dict[str, str] = field(default_factory=dict)  # of enumerators and errors, by field
    problems: dict[str, str] = field(default_factory=dict)  # why a field is None
    truncated: list[str] = field(default_factory=list)
    duration_ns: Optional[int] = None
    tail_call: bool = False
    callee: Optional[str] = None
    shared: bool = False


_Kind = TypeVar("_Kind", bound=Frame)
_KEYS = {each.name for each in fields(Event)}


def _build(kind: type[_Kind], values: dict[str, Any]) -> _Kind:
    """Passes over keys that a newer kp may have added."""
    return kind(**{key: value for key, value in values.items() if key in _KEYS})


def events(path: Union[str, "os.PathLike[str]"] = "perf.data", *options: str) -> Iterator[Event]:
    """Yields the samples in time order. `options` go to kp script, as in "--comms", "nginx".

    A path of "-" reads a pipe on standard input as its events arrive.
    """
    command = [os.environ.get("KP", "kp"), "script", "--json", "--decimal", "-i", os.fspath(path)]
    with tempfile.TemporaryFile("w+", errors="replace") as messages:
        with subprocess.Popen([*command, *options], stdout=subprocess.PIPE,
                              stderr=messages) as child:
            try:
                for line in child.stdout or ():
                    values = json.loads(line)
                    yield _build(Event, values | {
                        "name": values.get("event"), "addr": values.get("addr", {}).get("address"),
                        "stack": [_build(Frame, frame) for frame in values.get("stack", ())]})
            except BaseException:
                child.terminate()
                raise
        messages.seek(0)
        if child.returncode:
            raise Error(messages.read().strip())
        for message in messages:
            warnings.warn(message.strip(), stacklevel=2)
