"""The wanted outputs, as a test on one 0/1 array."""

PAIRS = ["ab", "ac", "bc"]


def is_valid(z):
    students = "".join(pair for pair, chosen in zip(PAIRS, z, strict=True) if chosen)
    return len(set(students)) == len(students)
