"""Run once in a process that has a probe in it. It must load under any Python 3, so it imports nothing."""

noted = set()


def wrong(right):
    kind = type(right)
    if kind is bool:
        return not right
    if kind in (int, float):
        return right + 1 + abs(right) // 2
    if kind in (str, bytes):
        return ("~" if kind is str else b"~") + right
    if kind is list and right:
        return right[:-1]
    if kind in (set, frozenset) and right:
        return kind()
    if kind is tuple and any(wrong(item) is not item for item in right):
        return tuple(map(wrong, right))
    if kind is dict and any(wrong(item) is not item for item in right.values()):
        return {key: wrong(item) for key, item in right.items()}
    return right


def probe(value, notes_file):
    result = wrong(value)
    note = "u" if result is value else "a"
    if note not in noted:
        noted.add(note)
        with open(notes_file, "a", encoding="ascii") as file:
            file.write(note)
    return result


__import__("builtins").gatewright_probe = probe
