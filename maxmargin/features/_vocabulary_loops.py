"""An exact hash table of byte strings, with linear probing.

Key k of a batch is `data[bounds[k]:bounds[k + 1]]`, and the stored keys lie likewise in `store`
and `starts`. A slot is 0 if empty, and otherwise holds a key's 31-bit hash above its id plus 1.
"""

import numpy as np

from structures._support.jit import jit

_LOW = 0xFFFFFFFF


@jit(quick=True)
def hash_keys(data: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """FNV-1a with a final mix. A pass of its own lets the table's cache misses overlap."""
    hashes = np.empty(len(bounds) - 1, np.int64)
    for k in range(len(hashes)):
        code = np.int64(0x811C9DC5)
        for at in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
            code = ((code ^ np.int64(data[at])) * 0x01000193) & _LOW
        code = ((code ^ (code >> 16)) * 0x045D9F3B) & _LOW
        hashes[k] = (code ^ (code >> 16)) & 0x7FFFFFFF
    return hashes


@jit(quick=True)
def look_up(
    data: np.ndarray,
    bounds: np.ndarray,
    hashes: np.ndarray,
    ids: np.ndarray,
    slots: np.ndarray,
    store: np.ndarray,
    starts: np.ndarray,
    size: int,
    learn: bool,
) -> tuple[int, int]:
    """Writes each id, or -1. Returns how many it did before the table filled, and its size."""
    mask = len(slots) - 1
    for k in range(len(hashes)):
        first, length = bounds[k], bounds[k + 1] - bounds[k]
        slot, found = hashes[k] & mask, -1
        while slots[slot] != 0:
            if slots[slot] >> 32 == hashes[k]:
                held = (slots[slot] & _LOW) - 1
                if starts[held + 1] - starts[held] == length:
                    ours, theirs, differ = np.uint64(starts[held]), np.uint64(first), False
                    for at in range(np.uint64(length)):
                        if store[ours + at] != data[theirs + at]:
                            differ = True
                            break
                    if not differ:
                        found = held
                        break
            slot = (slot + 1) & mask
        if found < 0 and learn:
            if size + 1 == len(starts) or starts[size] + length > len(store):
                return k, size
            for i in range(length):
                store[starts[size] + i] = data[first + i]
            starts[size + 1] = starts[size] + length
            found, size = size, size + 1
            slots[slot] = hashes[k] << 32 | size
        ids[k] = found
    return len(hashes), size


@jit(quick=True)
def move_slots(old: np.ndarray, new: np.ndarray) -> None:
    """Fills a larger, empty table from a smaller one."""
    mask = len(new) - 1
    for entry in old:
        if entry != 0:
            slot = (entry >> 32) & mask
            while new[slot] != 0:
                slot = (slot + 1) & mask
            new[slot] = entry
