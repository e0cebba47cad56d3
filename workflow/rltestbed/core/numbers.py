"""Numbers as a reader wants them: about three digits, and no more than their uncertainty supports."""

import math

ROUNDOFF = 14  # decimals. An exact 0 often comes out of a linear solve as 1e-17
MOST_DECIMALS, HUGE = 6, 1e9  # beyond these, a number is written with an exponent


def number(value: float, half_width: float = math.nan, share: bool = False, digits: int = 3, scale: float = 0.0) -> str:
    """Beside numbers of the size `scale`, a smaller one gets no more decimals than they do."""
    decimals = _decimals(value, half_width, share, digits, scale)
    trim = not half_width > 0 or _written(value, decimals, share) == _written(0, decimals, share)
    return _written(value, decimals, share, trim)


def estimate(mean: float, low: float, high: float, share: bool = False, digits: int = 3, scale: float = 0.0) -> str:
    """mean ± the half-width of its interval, unless that is below the last digit. A lopsided interval is spelt out."""
    half_width = (high - low) / 2
    if not (math.isfinite(mean) and 0 < half_width < math.inf):
        return number(mean, share=share, digits=digits, scale=scale)
    decimals = _decimals(mean, half_width, share, digits, scale)
    middle, least, most, margin = (_written(each, decimals, share) for each in (mean, low, high, half_width))
    if margin == _written(0, decimals, share):
        return number(mean, half_width, share, digits, scale)
    misleads = (mean - half_width < 0 <= low) or (share and high <= 1 < mean + half_width)
    if misleads or abs((low + high) / 2 - mean) > half_width / 4:
        return f"{middle} ({least} to {most})"
    return f"{middle} ± {margin}"


def as_typed(value: float, share: bool = False) -> str:
    """A setting or a bound, which is not a measurement and so is not rounded."""
    return f"{100 * value:,.10g}%" if share else f"{value:,.10g}"


def rounded(value: float, digits: int) -> str:
    return as_typed(float(f"{value:.{digits}g}"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _decimals(value: float, half_width: float, share: bool, digits: int, scale: float) -> int:
    unit = 100 if share else 1
    size = unit * (max(abs(value), scale) or (half_width if half_width > 0 else 0))
    decimals = digits - 1 - _exponent(min(size, 99) if share else size)
    if 0 < half_width < math.inf:  # it keeps one digit, or two if the first is 1
        decimals = min(decimals, -_exponent(unit * half_width / 1.95))
    if share and 0.995 <= value < 1:  # nearly always is not always
        decimals = max(decimals, 1)
    return decimals if size >= HUGE else min(max(decimals, 0), ROUNDOFF)


def _exponent(size: float) -> int:
    return math.floor(math.log10(size)) if 0 < size < math.inf else 0


def _written(value: float, decimals: int, share: bool, trim: bool = False) -> str:
    if math.isnan(value):
        return "n/a"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    value = round(float(value) * (100 if share else 1), decimals) + 0.0  # adding 0 drops the sign of -0
    if abs(value) >= HUGE or (decimals > MOST_DECIMALS and 0 < abs(value) < 1e-3):
        written = f"{value:.{max(decimals + _exponent(abs(value)), 0)}e}"
    else:
        written = f"{value:,.{max(decimals, 0)}f}"
        written = written.rstrip("0").rstrip(".") if "." in written and trim else written
    return written + ("%" if share else "")
