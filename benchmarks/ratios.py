"""Printing a measured pair beside its target."""

import statistics
from collections.abc import Sequence


def report(work: str, ours: Sequence[float], theirs: Sequence[float], at_most: float) -> bool:
    """Print the medians of paired rounds (us) and their ratio. Returns whether it is met."""
    ratios = sorted(a / b for a, b in zip(ours, theirs, strict=True))
    ratio = statistics.median(ratios)
    low, _, high = statistics.quantiles(ratios, n=4)
    print(
        f"{work:<44}{statistics.median(ours):8.1f} us beside{statistics.median(theirs):7.1f} us:"
        f" {ratio:.2f} times (quartiles {low:.2f} to {high:.2f}), at most {at_most:.2f}:"
        f" {'holds' if ratio <= at_most else 'MISSED'}",
        flush=True,
    )
    return ratio <= at_most
