"""Notes, and values as JSON in the shapes of ../values.ts. The files of this folder run as one module."""

import copy
import datetime
import decimal
import enum
import fractions
import importlib
import itertools
import json
import os
import types
import zlib

SETTINGS = {}
MOST_BYTES = 16 * 1024 * 1024
MOST_PARTS = 400
MOST_DEPTH = 8
MOST_ITEMS = 50
MOST_LENGTH = 2000
# By an object's id: the object, the call that returned it, and the calls of its methods since.
histories = {}
# Tests often mock these, so they are taken now.
_system = __import__(os.name)
_open, _write, _close, _fstat = _system.open, _system.write, _system.close, _system.fstat
_date, _datetime, _timedelta, _dumps = datetime.date, datetime.datetime, datetime.timedelta, json.dumps
_SEQUENCES = {"tuple": tuple, "set": set, "frozenset": frozenset, "iterator": iter}
_COPIED_ITERATORS = tuple(type(iter(sample)) for sample in ([], (), "", "\u00e9", range(0)))


class Unfit(Exception):
    pass


def note(kind, *entries):
    """Adds lines to the trial's notes. It never raises."""
    try:
        file = _open(SETTINGS["notes"], _system.O_WRONLY | _system.O_APPEND | _system.O_CREAT, 0o600)
        if _fstat(file).st_size < MOST_BYTES:
            text = "".join(f"{kind} {_dumps(entry, ensure_ascii=False)}\n" for entry in entries)
            _write(file, text.encode("utf-8", "backslashreplace"))
        _close(file)
    except Exception:  # noqa: BLE001, S110
        pass


def digest(text):
    return {"t": "printed", "v": f"<{len(text)} characters, digest {zlib.crc32(text.encode('utf-8', 'replace'))}>"}


def atom(value):
    """The tag and text of a value that has no parts, or None."""
    kind = type(value)
    if kind in (int, float, decimal.Decimal, fractions.Fraction):
        return {int: "big", float: "float"}.get(kind, kind.__name__.lower()), str(value)
    if kind is bytes:
        return "bytes", value.decode("latin1")
    if isinstance(value, _date):
        return "datetime" if isinstance(value, _datetime) else "date", value.isoformat()
    if kind is _timedelta:
        return "seconds", str(value.total_seconds())
    if isinstance(value, enum.Enum):
        return "word", f"{kind.__module__}#{kind.__qualname__}.{value.name}"
    is_builtin = isinstance(value, (type, types.BuiltinFunctionType)) and value.__module__ in ("builtins", "_operator")
    return ("word", f"{value.__module__}#{value.__qualname__}") if is_builtin else None


def encode(root, use):
    """`use` is "argument" for what must be built again, "seen" for a result that a test still needs, or "result"."""
    parts = itertools.count()

    def refuse(why):
        if use != "result":
            raise Unfit(why)
        return {"t": "printed", "v": "..."}

    def visit(value, depth):
        def each(items):
            return [visit(item, depth + 1) for item in items]

        kind = type(value)
        is_sized = kind in (list, tuple, set, frozenset, dict)
        if next(parts) > MOST_PARTS or depth > MOST_DEPTH or (is_sized and len(value) > MOST_PARTS):
            return refuse("large")
        if kind in (str, bytes) and len(value) > MOST_LENGTH:
            return refuse("large") if use == "argument" else digest(str(value))
        if value is None or kind in (str, bool) or (kind is int and abs(value) < 2**53):
            return value
        tagged = atom(value)
        if tagged:
            return {"t": tagged[0], "v": tagged[1]}
        if use == "argument" and id(value) in histories:
            _, call, later = histories[id(value)]
            return {"t": "made", "call": call, "later": list(later)}
        if kind is range:
            return {"t": "range", "items": each([value.start, value.stop, value.step])}
        if kind in _COPIED_ITERATORS and use != "result":
            return {"t": "iterator", "items": each(itertools.islice(copy.copy(value), MOST_PARTS + 1))}
        if use == "argument" and not is_sized:
            return refuse("callback" if callable(value) else "object")
        if isinstance(value, dict):
            return {"t": "record", "entries": [each(entry) for entry in value.items()]}
        if isinstance(value, (set, frozenset)):
            return {"t": "frozenset" if kind is frozenset else "set", "items": sorted(each(value), key=_dumps)}
        if isinstance(value, (list, tuple)):
            return each(value) if isinstance(value, list) else {"t": "tuple", "items": each(value)}
        if isinstance(value, (str, int, float)):
            return visit(next(base for base in (str, int, float) if isinstance(value, base))(value), depth)
        if hasattr(kind, "__iter__"):
            return refuse("object") if use == "seen" else {"t": "iterator", "items": each(itertools.islice(value, MOST_ITEMS))}
        text = str(value)
        return {"t": "printed", "v": "<object>" if " at 0x" in text else text[:MOST_LENGTH]}

    return visit(root, 0)


def named(name):
    """What `module#qualified.name` stands for."""
    module, _, path = name.partition("#")
    value = importlib.import_module(module)
    for part in path.split("."):
        value = getattr(value, part)
    return value


_ATOMS = {
    "big": int,
    "float": float,
    "decimal": decimal.Decimal,
    "fraction": fractions.Fraction,
    "bytes": lambda text: text.encode("latin1", "replace"),
    "date": _date.fromisoformat,
    "datetime": _datetime.fromisoformat,
    "seconds": lambda text: _timedelta(seconds=float(text)),
    "word": named,
}


def decode(value, make):
    """`make` gives the object of a history."""
    if isinstance(value, list):
        return [decode(item, make) for item in value]
    if not isinstance(value, dict):
        return value
    if value["t"] == "made":
        return make(value)
    if "entries" in value:
        return dict(decode(value["entries"], make))
    if "items" in value:
        items = decode(value["items"], make)
        return range(*items) if value["t"] == "range" else _SEQUENCES[value["t"]](items)
    return _ATOMS[value["t"]](value["v"])


def failure_of(error, own):
    return {"error": type(error).__name__, "message": str(error)[:MOST_LENGTH], "own": own}
