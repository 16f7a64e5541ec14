"""Writes typed recordings as docs/formats.md describes them, with none of kp's code."""
import json
import struct
from dataclasses import dataclass
from enum import IntEnum

from .recording import RAW, Event, Recording

SCHEMA_ADDRESS = 0x6b70736368000000


class State(IntEnum):
    """Stands in for a value that was not read."""
    FAULT = 2
    UNAVAILABLE = 3
    UNSEEN = 4
    ABSENT = 5


class Cut(str):
    """A string that reached its limit."""


def field(name, kind="integer", bits=32, signed=True, names=None, **more):
    return {"name": name, "kind": kind, "bits": 0 if kind == "text" else bits,
            "signed": signed and kind in ("integer", "character"), "errno": "never", "count": 0,
            "enumerators": [{"name": key, "value": value} for key, value in (names or {}).items()],
            **more}


def size_of(described):
    return 4 if described["kind"] == "text" else next(
        size for size in (1, 2, 4, 8) if size * 8 >= described["bits"])


@dataclass
class TypedEvent(Event):
    schema: dict = None
    places: list = None  # each field of the record, with its offset


def lay_out(schema):
    """The fields of a record in order. Those that have states are marked `stated`."""
    def unsigned(name, bits=64, **more):
        return field(name, bits=bits, signed=False, **more)

    addresses = ["__probe_func", "__probe_ret_ip"] if schema.get("return_probe") else ["__probe_ip"]
    fields = [unsigned("common_type", 16), unsigned("common_flags", 8),
              unsigned("common_preempt_count", 8), field("common_pid"), *map(unsigned, addresses)]
    fields += [each | {"stated": True} for each in schema["fields"]]
    if schema["kind"] == "return" and not schema.get("perf_text"):
        taken = any(each["name"] == "duration" for each in fields)
        fields.append(unsigned("kp__duration" if taken else "duration", stated=True))
    fields += [unsigned("kp__owner"), unsigned("kp__frame")] * schema.get("owner", False)
    fields += [unsigned("kp__site", 32)] * (len(schema["sites"]) > 1)
    states = sum(each["count"] or 1 for each in fields if each.get("stated"))
    fields += [unsigned("kp__states", 8, count=states)] * bool(states)
    offset = 0
    for each in fields:
        each["offset"] = offset = offset + -offset % size_of(each)
        offset += size_of(each) * (each["count"] or 1)
    return fields


def declare(place):
    size, name, count = size_of(place), place["name"], place["count"]
    if place["kind"] == "text":
        parts = [(f"__data_loc char[] {name}", 4 * n, 4) for n in range(count or 1)]
    else:
        parts = [(f"{'us'[place['signed']]}{size * 8} {name}" + f"[{count}]" * bool(count), 0,
                  size * (count or 1))]
    return "".join(f"\tfield:{text};\toffset:{place['offset'] + past};\tsize:{length};"
                   f"\tsigned:{place['signed']:d};\n" for text, past, length in parts)


class TypedRecording(Recording):
    def typed(self, name, *fields, kind="point", sites=({},), extra=0, **flags):
        schema = {"version": 1, "kind": kind, "fields": list(fields),
                  "sites": [{"label": name, **site} for site in sites], **flags}
        event = TypedEvent(name, len(self.events) + 1, self.sampled | RAW | extra, {},
                           schema=schema, places=lay_out(schema))
        lines = list(map(declare, event.places))
        event.format = (f"name: {name.split(':')[1]}\nID: {event.id}\nformat:\n"
                        + "".join([*lines[:4], "\n", *lines[4:]]) + '\nprint fmt: ""\n')
        self.events.append(event)
        return event

    def constant_strings(self):
        return "".join(
            f'{SCHEMA_ADDRESS + event.id:#x} : "{json.dumps(event.schema)}"\n'
            for event in self.events if isinstance(event, TypedEvent)).encode()

    def hit(self, event, *values, ip=0x1000, owner=0, frame=0, site=0, **options):
        """`values` are those of the schema's fields, and then a return's duration."""
        self.sample(event, ip, stated=values, kp__owner=owner, kp__frame=frame, kp__site=site,
                    **options)

    def number(self, place, value):
        if place["kind"] == "float":
            return self.pack("f" if place["bits"] == 32 else "d", value)
        size = size_of(place)
        return (value % 2 ** (8 * size)).to_bytes(size, "little" if self.order == "<" else "big")

    def raw(self, event, ip, tid, values):
        if not isinstance(event, TypedEvent):
            return super().raw(event, ip, tid, values)
        last = event.places[-1]
        data = bytearray(last["offset"] + size_of(last) * (last["count"] or 1))
        stated, states = iter(values["stated"]), []
        values = values | {"common_type": event.id, "common_pid": tid, "kp__states": states,
                           "__probe_ip": ip, "__probe_func": ip, "__probe_ret_ip": ip + 16}
        for place in event.places:
            given = next(stated) if place.get("stated") else values.get(place["name"], 0)
            for index, value in enumerate(given if place["count"] else [given]):
                state = value if isinstance(value, State) else isinstance(value, Cut)
                states += [int(state)] * place.get("stated", False)
                if place["kind"] == "text":
                    text = ("" if state > 1 else value).encode(errors="surrogateescape") + b"\0"
                    packed = self.pack("I", len(text) << 16 | len(data))
                    data += text
                else:
                    packed = self.number(place, 0 if state else value)
                struct.pack_into(f"{len(packed)}s", data, place["offset"] + index * len(packed),
                                 packed)
        data += bytes(-(len(data) + 4) % 8)
        return self.pack("I", len(data)) + bytes(data)


def server(**options):
    """Three hits of an event with a field of every kind. No value of the last was read."""
    made = TypedRecording(**options)
    event = made.typed(
        "probe_app:handle", field("state", signed=False, names={"IDLE": 0, "READING": 1}),
        field("err", bits=16, errno="negative"), field("nibble", bits=4), field("name", "text"),
        field("ratio", "float"), field("ok", "boolean", 8), field("letter", "character", 8),
        field("at", "hex", 64), field("pair", bits=16, count=2), field("words", "text", count=2))
    made.comm("app")
    made.hit(event, 1, -2, -3, 'a "b"', 0.1, 1, 65, 0xdead, [-1, 2], ["x", "y"])
    made.hit(event, 0, 0, 7, Cut("long"), -2.5, 0, 0, 0, [0, State.FAULT], ["", State.FAULT])
    made.hit(event, State.UNAVAILABLE, *[State.FAULT] * 7, *[[State.FAULT] * 2] * 2)
    return made
