"""Python imports this at start, whatever wraps it. It follows the plan that lies beside it."""

import atexit
import json
import os
import sys


def _relocate(old, new):
    # An editable install leads to the workspace, by a folder on the path or by a finder of its own.
    def move(path):
        real = os.path.realpath(path) + os.sep
        if not os.path.isabs(path) or not real.startswith(old + os.sep) or "site-packages" in real:
            return path
        installed = real.startswith(os.path.realpath(sys.base_prefix) + os.sep + "lib")
        return path if installed else os.path.normpath(new + real[len(old):])

    class Moved:
        def __init__(self, finder):
            self.finder = finder

        def __getattr__(self, name):
            return getattr(self.finder, name)

        def find_spec(self, name, path=None, target=None):
            spec = self.finder.find_spec(name, path, target)
            if not spec or not spec.origin or move(spec.origin) == spec.origin:
                return spec
            from importlib.util import spec_from_file_location
            origin = move(spec.origin)
            return spec_from_file_location(name, origin) if os.path.exists(origin) else None

    sys.path[:] = map(move, sys.path)
    for at, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", "") and hasattr(finder, "find_spec"):
            sys.meta_path[at] = Moved(finder)


def _trace(folder):
    files = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, str(os.getpid())), "w", encoding="utf-8") as file:
        json.dump(["file://" + os.path.realpath(path) for path in files if path], file)


def _watch(here):
    if "GATEWRIGHT_TRACES" in os.environ:
        atexit.register(_trace, os.environ["GATEWRIGHT_TRACES"])
    with open(os.path.join(here, "plan.json"), encoding="utf-8") as file:
        plan = json.load(file)
    if "move" in plan:
        return _relocate(*plan["move"])
    if os.access(here, os.W_OK):
        with open(os.path.join(here, "installs-" + str(os.getpid())), "w", encoding="utf-8") as file:
            json.dump({entry: "" for entry in sys.path if entry.endswith("-packages")}, file)
    at_start = set(sys.path)

    def report():
        # A folder that a test itself put on the path is that test's own business.
        added = [os.path.realpath(entry) + os.sep for entry in sys.path if entry not in at_start]
        loaded = {}
        for name, module in list(sys.modules.items()):
            origin = name.partition(".")[0] in plan["packages"] and getattr(module, "__dict__", {}).get("__file__")
            if origin and name.partition(".")[0] not in getattr(sys, "stdlib_module_names", ()):
                origin = os.path.realpath(origin)
                if "site-packages" in origin or not origin.startswith(tuple(added)):
                    loaded[name] = origin
        if loaded and os.path.isdir(here):
            with open(os.path.join(here, "loaded-" + str(os.getpid())), "w", encoding="utf-8") as file:
                json.dump(loaded, file)

    atexit.register(report)


def _give_way(here):
    # Another sitecustomize, which this one would hide, still runs.
    sys.path[:] = [entry for entry in sys.path if entry != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = ours


_give_way(os.path.dirname(__file__))
_watch(os.path.dirname(__file__))
