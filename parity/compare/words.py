"""Figures as they read in a finding."""


def percent(share: float) -> str:
    value = 100 * share
    if 99.5 <= value < 100:
        return "over 99%"
    if 0 < value < 0.01:
        return "under 0.01%"
    return f"{value:.0f}%" if value >= 10 else f"{value:.2g}%"


def figure(value: float) -> str:
    """As in the report's tables: 4.5e-1."""
    mantissa, _, exponent = f"{value:.1e}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("x", "s")) else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def some_of(count: int, total: int, noun: str, one: str, many: str) -> str:
    """Such as "1 of 12 values is" or "3 of 12 values are"."""
    return f"{count:,} of {counted(total, noun)} {one if count == 1 else many}"
