"""Numbers as a reader wants them: no more digits than their uncertainty supports."""

import math


def number(value: float, half_width: float = math.nan, share: bool = False) -> str:
    if math.isnan(value):
        return "n/a"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    scale, unit = (100, "%") if share else (1, "")
    value, half_width = value * scale, half_width * scale
    if 1e-7 * abs(value) < half_width < 1e12 and half_width > 1e-7:
        decimals = max(1 - math.floor(math.log10(half_width)), 0)
        return f"{round(value, decimals) + 0.0:,.{decimals}f}{unit}"
    return f"{value + 0.0:,.{3 if share else 6}g}{unit}"


def estimate(mean: float, low: float, high: float, share: bool = False) -> str:
    """mean ± the half-width of its interval"""
    half_width = (high - low) / 2
    if not math.isfinite(half_width) or half_width <= 1e-7 * abs(mean):
        return number(mean, share=share)
    return f"{number(mean, half_width, share)} ± {number(half_width, half_width, share)}"


def rounded(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):,.12g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
