"""Gives assertions a wrong value to expect, and notes whether they refuse it."""

from .recorded import note

MOST_TRIES = 3
_tries = {}


def other(place, right):
    if _tries[place] > MOST_TRIES:
        return right
    if type(right) is bool:
        return not right
    if type(right) in (int, float) and abs(right) < float("inf"):
        return right + 1 + abs(right) // 2
    return f"~{right}~" if type(right) is str else "not the expected value"


def check(place, is_loud, assertion):
    """A refusal goes on to the runner only if `is_loud`, so that the test gets to its next assertion."""
    _tries[place] = _tries.get(place, 0) + 1
    if _tries[place] > MOST_TRIES:
        return assertion()
    accepted = False
    try:
        value = assertion()
        accepted = value is None or bool(value)
    except Exception:
        if is_loud:
            raise
    finally:
        note("check", {"id": place, "accepted": accepted, "isLoud": is_loud})
    return accepted or not is_loud
