"""Numbers as they are printed."""


def percent(fraction: float | None, spread: float | None = None) -> str:
    """A fraction in percent, without the sign: `90.7`, or `90.7 ± 1.2`."""
    if fraction is None:
        return "-"
    return f"{100 * fraction:.1f}" + ("" if spread is None else f" ± {100 * spread:.1f}")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{1000 * seconds:.1f} ms" if seconds < 0.1 else f"{seconds:.1f} s"
