"""Run at the top of each file that has probes. Its settings are filled in afterwards."""

import os

SETTINGS = {}
# Tests often mock the usual ways to write a file, so these are taken now, from below the module that wraps them.
_system = __import__(os.name)
_open, _read, _write, _close = _system.open, _system.read, _system.write, _system.close
_environment = os.environ
_noted = set()
_reached = set()


def start(settings):
    """Unless the settings name the fault that is on, a file beside the notes does."""
    SETTINGS.update(settings)
    try:
        if settings["on"] is None:
            file = _open(settings["notes"] + ".fault", _system.O_RDONLY)
            words = _read(file, 64).decode().split()
            _close(file)
            SETTINGS.update(on=int(words[0]), mode=words[1])
    except Exception:  # noqa: BLE001, S110
        pass


def note(what):
    """Notes something once for each file of tests. It never raises, whatever a test has done to the file system."""
    try:
        line = (what, _environment.get("PYTEST_CURRENT_TEST", "").partition("::")[0])
        if line not in _noted:
            file = _open(SETTINGS["notes"], _system.O_WRONLY | _system.O_APPEND | _system.O_CREAT, 0o600)
            _write(file, "{} {}\n".format(*line).encode())
            _close(file)
            _noted.add(line)
            _reached.add(what)
    except Exception:  # noqa: BLE001, S110
        pass


def on(number):
    """The mode of a place's fault, or "" if that is off."""
    if number == SETTINGS["on"]:
        note(number)
        return SETTINGS["mode"]
    if number not in _reached:
        note(number)
    return ""


def skips(number):
    return on(number) == "skip"


def flip(number, condition):
    return not condition if on(number) else condition


def distant(right, depth=0):
    kind = type(right)
    if kind is bool:
        return not right
    if kind in (int, float):
        return right + 1 + abs(right) // 2 if abs(right) < float("inf") else 0
    if kind in (str, bytes):
        return ("~" if kind is str else b"~") + right
    if kind is list:
        return right[:-1] if right else [None]
    if kind in (set, frozenset):
        return kind() if right else kind([None])
    if kind in (tuple, dict) and not right:
        return (None,) if kind is tuple else {None: None}
    if kind in (tuple, dict) and depth < 2:
        items = list(right.values() if kind is dict else right)
        wrong = [distant(item, depth + 1) for item in items]
        if any(one is not other for one, other in zip(wrong, items)):
            return dict(zip(right, wrong)) if kind is dict else tuple(wrong)
    return right if depth else None


def value(number, right):
    if number != SETTINGS["on"] or right is None:
        return right
    note("altered")
    if SETTINGS["mode"] == "near" and type(right) in (int, float, str):
        return right * 1.05 if type(right) is float else right + (1 if type(right) is int else "~")
    if SETTINGS["mode"] != "empty":
        return distant(right)
    if type(right) in (bool, int, float, str, bytes, list, tuple, dict, set, frozenset):
        return type(right)() if right else True
    return None
