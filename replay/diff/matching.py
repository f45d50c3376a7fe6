"""The longest common subsequence, in a time that does not depend on how alike or repetitive the sequences are.

difflib takes minutes on 10,000 repetitive steps, and Myers' algorithm on 10,000 different ones. Here one row of the
classic table is the bits of one integer (Crochemore et al., 2001), so a row costs a few big-integer operations.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

# The table of a window takes WINDOW² bits, 50 MB. Longer sequences are matched window by window.
WINDOW = 20_000


def common_subsequence(a: Sequence[Hashable], b: Sequence[Hashable], window: int = WINDOW) -> list[tuple[int, int]]:
    """The positions of matching elements, in order. It is a longest such list where both fit in one window."""
    shared = set(a) & set(b)
    in_a = [at for at, element in enumerate(a) if element in shared]
    in_b = [at for at, element in enumerate(b) if element in shared]
    pairs: list[tuple[int, int]] = []
    i = j = 0
    while i < len(in_a) and j < len(in_b):
        part_a, part_b = in_a[i : i + window], in_b[j : j + window]
        found = _longest([a[at] for at in part_a], [b[at] for at in part_b])
        is_last = i + window >= len(in_a) and j + window >= len(in_b)
        # Matches near a window's far edge may be wrong for want of what follows.
        found = found if is_last else found[: (len(found) + 1) // 2]
        pairs += [(part_a[x], part_b[y]) for x, y in found]
        if is_last:
            break
        if found:
            i, j = i + found[-1][0] + 1, j + found[-1][1] + 1
        elif len(in_a) - i > len(in_b) - j:
            i += window
        else:
            j += window
    return pairs


def _longest(a: list[Hashable], b: list[Hashable]) -> list[tuple[int, int]]:
    # The table is filled from the far ends, so that the walk through it goes forwards and matches early.
    places: dict[Hashable, int] = {}
    for bit, element in enumerate(reversed(b)):
        places[element] = places.get(element, 0) | 1 << bit
    row = ones = (1 << len(b)) - 1
    rows = []  # A bit is set where leaving out that element of b costs no match.
    for element in reversed(a):
        if hits := row & places.get(element, 0):
            row = ((row + hits) | (row - hits)) & ones
        rows.append(row)
    rows.reverse()
    pairs = []
    i = j = 0
    while i < len(a) and j < len(b):
        if a[i] == b[j]:
            pairs.append((i, j))
            i, j = i + 1, j + 1
        elif rows[i] >> (len(b) - 1 - j) & 1:
            j += 1
        else:
            i += 1
    return pairs
