"""Wraps a module's functions and classes, and notes the calls that tests make of them."""

import contextvars
import functools
import inspect
import json
import sys
import types

from .recorded import Unfit, atom, encode, failure_of, histories, note

# For each function, in one process. Past these its calls are only passed on.
MOST_READ = 2000
MOST_NOTED = 300
MOST_LATER = 12
MOST_HISTORIES = 2000
MOST_CALL_LENGTH = 4000
_UNWATCHED = {"new", "del", "getattr", "getattribute", "setattr", "delattr", "init_subclass", "class_getitem", "hash", "repr"}
_IO_EVENTS = ("socket.", "subprocess.", "shutil.", "sqlite3.", "os.system", "os.remove", "os.rename", "os.mkdir", "os.rmdir")
# The outermost call that is under way.
_outermost = contextvars.ContextVar("outermost", default=None)
_watching = types.SimpleNamespace(latest=None, modules=set())


class Direct:
    """A call that a test makes."""

    def __init__(self, entry, args, keywords, caller):
        self.entry, self.units, self.io, self.is_over = entry, set(entry.units), False, False
        self.receiver = args[0] if entry.is_method and args else None
        self.seen = None
        self.files = []
        while caller and len(self.files) < 12:
            self.files.append(caller.f_code.co_filename)
            caller = caller.f_back
        self.token = _outermost.set(self)
        self.call = self.read(lambda: self.encoded(args[1:] if entry.skips_first else args, keywords))

    def read(self, work):
        """Reading a value may call the code under test."""
        units = set(self.units)
        try:
            return work()
        except Exception as error:  # noqa: BLE001
            return {"unfit": str(error) if isinstance(error, Unfit) else "object"}
        finally:
            self.units = units

    def encoded(self, args, keywords):
        entry = self.entry
        call = {"fn": entry.key, "args": [encode(one, "argument") for one in args], **({"how": entry.how} if entry.how else {})}
        if keywords:
            call["args"].append({**encode(keywords, "argument"), "t": "named"})
        if entry.how == "new":
            if type(self.receiver).__qualname__ != entry.key.partition("#")[2]:
                raise Unfit("object")
        elif entry.is_method:
            if id(self.receiver) not in histories:
                raise Unfit("object")
            call.update(fn=entry.name, self=encode(self.receiver, "argument"))
        if len(json.dumps(call)) > MOST_CALL_LENGTH:
            raise Unfit("large")
        return call

    def finish(self, value, error):
        call, is_new = self.call, self.entry.how == "new"
        value = self.receiver if is_new and error is None else value
        if self.units:
            seen = self.read(lambda: {"value": encode(value, "seen")} if error is None else failure_of(error, False))
            self.seen = None if "unfit" in seen else seen
        _outermost.reset(self.token)
        self.is_over = True
        if self.io:
            call["io"] = True
        history = histories.get(id(self.receiver))
        if "unfit" in call or (history and len(history[2]) >= MOST_LATER):
            histories.pop(id(self.receiver), None)
        elif history and "self" in call and self.entry.how != "get":
            history[2].append({key: part for key, part in call.items() if key != "self"})
        is_instance = type(value).__module__ != "builtins" and not atom(value)
        if is_instance and "unfit" not in call and id(value) not in histories:
            if len(histories) >= MOST_HISTORIES:
                del histories[next(iter(histories))]
            histories[id(value)] = (value, call, [])
        _watching.latest = self
        self.report()

    def report(self):
        noted, units = self.entry.noted, sorted(self.units)
        key = units and len(noted) < MOST_NOTED and json.dumps([self.call, units, "unfit" in self.call and self.files[0]])
        if key and key not in noted:
            noted.add(key)
            what = self.call if "unfit" in self.call else {"call": self.call, **({"seen": self.seen} if self.seen else {})}
            note("call", {"units": units, "from": self.files, **what})


def begin(entry, args, keywords):
    """Gives the call to finish, unless this one is not the test's own."""
    outer = _outermost.get()
    if outer and not outer.is_over:
        outer.units.update(entry.units)
        return None
    caller = sys._getframe(2)
    if caller.f_globals.get("__name__") in _watching.modules:
        # A generator does its work after the call that made it.
        latest = _watching.latest
        if latest and not latest.units.issuperset(entry.units):
            latest.units.update(entry.units)
            latest.report()
        return None
    entry.read += 1
    if entry.read <= MOST_READ:
        return Direct(entry, args, keywords, caller)
    if entry.is_method and args:
        histories.pop(id(args[0]), None)
    return None


def watched(function, module, name, marks, role=None):
    """`role` is "method", "get", "new" or "class" for what a class has."""
    entry = types.SimpleNamespace(
        key=f"{module}#{name.rpartition('.')[0] if role == 'new' else name}",
        name=name.rpartition(".")[2],
        how=role if role in ("get", "new") else None,
        is_method=role in ("method", "get", "new"),
        skips_first=role is not None,
        units=[unit for mark, unit in marks if mark in ("", name)],
        read=0,
        noted=set(),
    )

    def plain(*args, **keywords):
        direct = begin(entry, args, keywords)
        try:
            value = function(*args, **keywords)
        except BaseException as error:
            direct and direct.finish(None, error)
            raise
        direct and direct.finish(value, None)
        return value

    async def awaited(*args, **keywords):
        direct = begin(entry, args, keywords)
        try:
            value = await function(*args, **keywords)
        except BaseException as error:
            direct and direct.finish(None, error)
            raise
        direct and direct.finish(value, None)
        return value

    return functools.wraps(function)(awaited if inspect.iscoroutinefunction(function) else plain)


def watch_class(owner, module, marks):
    for key, member in list(vars(owner).items()):
        name = f"{owner.__qualname__}.{key}"
        if key.startswith("__") and key.strip("_") in _UNWATCHED:
            continue
        if isinstance(member, types.FunctionType):
            setattr(owner, key, watched(member, module, name, marks, "new" if key == "__init__" else "method"))
        elif type(member) in (staticmethod, classmethod) and isinstance(member.__func__, types.FunctionType):
            role = "class" if type(member) is classmethod else None
            setattr(owner, key, type(member)(watched(member.__func__, module, name, marks, role)))
        elif type(member) is property and member.fget:
            setattr(owner, key, member.getter(watched(member.fget, module, name, marks, "get")))


def hear(event, args):
    outer = _outermost.get()
    if outer and (event.startswith(_IO_EVENTS) or (event == "open" and not str(args[0]).endswith((".py", ".pyc")))):
        outer.io = True


def watch(names, marks):
    """Called at the end of a module, with its globals. `marks` pairs the name of a function with a unit that it runs."""
    module = names["__name__"]
    if not _watching.modules:
        sys.addaudithook(hear)
    _watching.modules.add(module)
    for key, value in list(names.items()):
        if type(value) is types.FunctionType and value.__module__ == module:
            names[key] = watched(value, module, key, marks)
        elif issubclass(type(value), type) and value.__module__ == module and value.__name__ == key:
            try:
                watch_class(value, module, marks)
            except (AttributeError, TypeError):
                continue
