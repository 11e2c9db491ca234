"""Figures and lists as they read in a sentence."""

from collections.abc import Iterable

NO_FIGURE = "–"


def figure(value: float | None, digits: int = 1) -> str:
    """Such as 4.5e-1."""
    if value is None:
        return NO_FIGURE
    if value == 0:
        return "0"
    mantissa, _, exponent = f"{value:.{digits}e}".partition("e")
    return f"{mantissa}e{int(exponent)}" if int(exponent or 0) else mantissa


def percent(share: float) -> str:
    value = 100 * share
    if 99.5 <= value < 100:
        return "over 99%"
    if 0 < value < 0.01:
        return "under 0.01%"
    return f"{value:.0f}%" if value >= 10 else f"{value:.2g}%"


def counted(count: int, one: str, many: str | None = None) -> str:
    plural = many or one + ("es" if one.endswith(("x", "s")) else "s")
    return f"{count:,} {one if count == 1 else plural}"


def some_of(count: int, total: int, noun: str, one: str, many: str) -> str:
    """Such as "1 of 12 values is" or "3 of 12 values are"."""
    return f"{count:,} of {counted(total, noun)} {one if count == 1 else many}"


def listed(names: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def few(names: Iterable[str], most: int) -> str:
    """Such as "a, b and 3 others". A name counts once."""
    distinct = list(dict.fromkeys(names))
    others = len(distinct) - most
    return ", ".join(distinct[:most]) + (f" and {counted(others, 'other')}" if others > 0 else "")


def quoted(names: Iterable[str], most: int = 3) -> str:
    """The same, with each name as code."""
    return few((f"`{name}`" for name in names), most)


def capital(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def file_size(size: int) -> str:
    unit, name = next((each for each in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")) if size >= each[0]), (1, "bytes"))
    return f"{size / unit:.{1 if unit > 1 and size < 100 * unit else 0}f} {name}"


def milliseconds(value: float) -> str:
    return f"{value:,.0f} ms" if value >= 100 else f"{value:.3g} ms"


def scores(*values: float | None) -> list[str]:
    """With enough digits to tell them apart."""
    for digits in range(4, 10):
        texts = ["NaN" if each is None else f"{each:.{digits}g}" for each in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts
