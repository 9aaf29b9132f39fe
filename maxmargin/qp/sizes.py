"""Refuses a QP that is too large, before the work starts."""

from decimal import Decimal

from structures.errors import TooLarge

MAX_SIZE = 5_000_000  # entries in the QP's matrices, or in their factor
ENTRIES_PER_OUTPUT = 25  # the least that listing an output is taken to cost


def refuse(form: str, size: str, needed: float | None, limit: float) -> TooLarge:
    override = f"max_size={_short(needed)} or more" if needed else "a larger max_size"
    return TooLarge(
        f"The {form} QP is too large: {size}, and max_size is {limit:,.0f} entries. "
        f'Use solver="smo", which finds the same optimum without building it, or fewer examples. '
        f"To go on anyway, pass {override} (--max-size in the command)."
    )


def check_size(form: str, what: str, size: float, limit: float) -> None:
    if size > limit:
        raise refuse(form, f"{what} about {counted(size)} entries", size, limit)


def counted(number: float) -> str:
    return f"{number:,.0f}" if number < 1e12 else _short(number)


def _short(number: float) -> str:
    # Counts of outputs are exact integers, often past the largest float. Rounds up.
    return f"{Decimal(int(number)) * Decimal('1.05'):.1e}".replace("e+", "e")
