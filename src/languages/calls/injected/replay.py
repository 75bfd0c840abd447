"""Makes recorded calls again, with the clock and the random source pinned."""

import asyncio
import contextlib
import dis
import importlib
import inspect
import json
import os
import random
import signal
import sys
import time
import types
import warnings

from .recorded import _datetime, decode, digest, encode, failure_of, named, note

# Lines run, for one call and for all.
FUEL = 30_000
ALL_FUEL = 10_000_000
MOST_STALLS = 3
STALL_SECONDS = 1
MORE_MEMORY = 256 * 1024 * 1024
MOST_OUTCOME_LENGTH = 2000
NOON = 1_710_504_000.0
_state = types.SimpleNamespace(fuel=0, read_clock=False)


class Unknown(BaseException):
    pass


def burn(frame, event, argument):
    if frame.f_globals is globals():
        return None
    _state.fuel -= 1
    if _state.fuel < 0:
        raise Unknown("endless")
    return burn


def stall(*_):
    raise Unknown("stalled")


def pin(packages):
    def now():
        _state.read_clock = True
        return NOON

    real = _datetime

    class AnyDatetime(type):
        def __instancecheck__(cls, value):
            return isinstance(value, real)

    pinned = AnyDatetime("datetime", (real,), {"now": classmethod(lambda _, tz=None: real.fromtimestamp(now(), tz))})
    time.time, time.sleep = now, lambda _: None
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in (*packages, "datetime") and vars(module).get("datetime") is real:
            module.datetime = pinned
    warnings.simplefilter("ignore")
    # These end work that runs no line of Python. Some platforms lack them.
    with contextlib.suppress(Exception):
        signal.signal(signal.SIGALRM, stall)
        resource = importlib.import_module("resource")
        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
        resource.setrlimit(resource.RLIMIT_AS, (used + MORE_MEMORY, resource.getrlimit(resource.RLIMIT_AS)[1]))


def invoke(made, receiver):
    has_self = receiver is not None
    try:
        target = getattr(type(receiver), made["fn"]) if has_self else named(made["fn"])
    except (AttributeError, ImportError):
        raise Unknown("absent") from None
    target = getattr(receiver, made["fn"]) if has_self else target
    given = made["args"]
    has_keywords = given and isinstance(given[-1], dict) and given[-1]["t"] == "named"
    args = decode(given, make)
    keywords = args.pop() if has_keywords else {}
    value = target if made.get("how") == "get" else target(*args, **keywords)
    return asyncio.run(value) if inspect.iscoroutine(value) else value, args


def call(made):
    return invoke(made, make(made["self"]) if "self" in made else None)


def make(history):
    value, _ = call(history["call"])
    for step in history["later"]:
        # The test went on after any error of these.
        with contextlib.suppress(Exception):
            invoke(step, value)
    return value


def shown(value):
    encoded = encode(value, "result")
    text = json.dumps(encoded)
    return digest(text) if len(text) > MOST_OUTCOME_LENGTH else encoded


def is_raised_by(packages, error):
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    is_raise = dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
    return is_raise and trace.tb_frame.f_globals.get("__name__", "").partition(".")[0] in packages


def outcome_of(made, packages):
    _state.fuel, _state.read_clock = FUEL, False
    random.seed(0)
    alarm = getattr(signal, "alarm", int)
    try:
        alarm(STALL_SECONDS)
        sys.settrace(burn)
        value, args = call(made)
        outcome = {"value": shown(value)}
        # A function that gives nothing may do its work on its arguments.
        if value is None and any(isinstance(one, (list, dict, set)) for one in args):
            outcome["after"] = shown([one for one in args if isinstance(one, (list, dict, set))])
    except (Unknown, MemoryError, RecursionError) as error:
        outcome = {"unknown": str(error) if isinstance(error, Unknown) else "endless"}
    except BaseException as error:  # noqa: BLE001
        outcome = failure_of(error, is_raised_by(packages, error))
    finally:
        sys.settrace(None)
        alarm(0)
    if _state.fuel < 0:
        return {"unknown": "endless"}
    return {**outcome, "readClock": _state.read_clock, "drew": random.random() != _FIRST_DRAW}


_FIRST_DRAW = random.Random(0).random()


def replay(modules, text):
    plan = json.loads(text)
    packages = {module.partition(".")[0] for module in modules}
    for module in modules:
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    pin(packages)
    stalls, batch, fuel = {}, [], ALL_FUEL
    for at, made in enumerate(plan["calls"], plan["first"]):
        if fuel < 0 or stalls.get(made["fn"], 0) >= MOST_STALLS:
            continue
        outcome = outcome_of(made, packages)
        if "unknown" not in outcome and any(outcome_of(made, packages) != outcome for _ in range(plan["repeats"] - 1)):
            outcome = {"unknown": "unsteady"}
        fuel -= FUEL - _state.fuel
        stalls[made["fn"]] = stalls.get(made["fn"], 0) + (outcome.get("unknown") == "stalled")
        batch.append({"at": at, "outcome": outcome})
        if len(batch) >= 100:
            note("outcome", *batch)
            batch = []
    note("outcome", *batch)
