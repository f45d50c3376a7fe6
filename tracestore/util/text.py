"""Makes log text safe to print."""

from __future__ import annotations

# Control pictures for C0 and DEL; escapes for C1, line separators and the marks that reorder text.
_VISIBLE = {code: chr(0x2400 + code) for code in range(32) if code not in (9, 10)} | {0x7F: "␡"}
_VISIBLE |= {code: f"\\x{code:02x}" for code in range(0x80, 0xA0)}
_VISIBLE |= {code: f"\\u{code:04x}" for code in (*range(0x2028, 0x202F), *range(0x2066, 0x206A))}
_VISIBLE |= dict.fromkeys(range(0xD800, 0xE000), "\ufffd")


def printable(text: str) -> str:
    """`text` with every control character but newline and tab made visible."""
    return text if text.isprintable() else text.replace("\r\n", "\n").translate(_VISIBLE)


def one_line(text: str, limit: int = 100) -> str:
    """The start of `text` on one printable line of at most `limit` characters."""
    if len(text) <= limit and text.isprintable() and "  " not in text:
        return text.strip()
    line = " ".join(text[: limit * 2].split()) or " ".join(text.lstrip()[: limit * 2].split())
    if len(line) > limit or len(text) > limit * 2:
        line = line[: limit - 1] + "…"
    return printable(line)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
