"""Writes sql/runtime/analysis/unicode_tables.sql: the Unicode data behind the analyzers.

The output is committed, so that terms depend neither on Python's Unicode version nor on the server's locale.
Any change to it changes terms. Run it with Python 3.11, whose Unicode 14 is that of PostgreSQL 15.
"""

import json
import re
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable
from itertools import groupby
from pathlib import Path

UNICODE_VERSION = "14.0.0"
TARGET = Path(__file__).parent.parent / "sql/runtime/analysis/unicode_tables.sql"
NON_ASCII = [chr(code) for code in range(0x80, sys.maxunicode + 1)]

# Planes 2 and 3 are set aside for ideographs, so those of later Unicode versions are words already.
IDEOGRAPH_PLANES = range(0x20000, 0x40000)
CJK_NAME = re.compile(r"CJK|HIRAGANA|KATAKANA|HENTAIGANA|HANGUL|BOPOMOFO|(VERTICAL )?(IDEOGRAPHIC|KANA)")
INVISIBLE_NAME = re.compile(r"VARIATION SELECTOR|COMBINING GRAPHEME JOINER|HANGUL .*FILLER|ARABIC TATWEEL$")
# Letters and abbreviations by category, but punctuation in use: apostrophes, and the trade and service marks.
PUNCTUATION_IN_USE = "ʹʻʼ™℠"
ZERO_WIDTH_SPACE = "\u200b"
SPACELESS_NAME = re.compile(r"THAI|LAO|KHMER|MYANMAR")

# The blocks of pictographs, and the emoji that lie elsewhere. The last block is still being filled.
EMOJI_RANGES = [
    (0x231A, 0x231B),
    (0x23E9, 0x23FA),
    (0x2600, 0x27BF),
    (0x2B05, 0x2B07),
    (0x2B1B, 0x2B1C),
    (0x2B50, 0x2B50),
    (0x2B55, 0x2B55),
    (0x1F004, 0x1F004),
    (0x1F0CF, 0x1F0CF),
    (0x1F18E, 0x1F18E),
    (0x1F191, 0x1F19A),
    (0x1F1E6, 0x1F1FF),
    (0x1F300, 0x1F64F),
    (0x1F680, 0x1F6FF),
    (0x1F7E0, 0x1F7F0),
    (0x1F90C, 0x1F9FF),
    (0x1FA70, 0x1FAFF),
]
SKIN_TONES = range(0x1F3FB, 0x1F400)


def is_invisible(char: str) -> bool:
    is_format = unicodedata.category(char) == "Cf" and char != ZERO_WIDTH_SPACE
    return is_format or ord(char) in SKIN_TONES or bool(INVISIBLE_NAME.search(unicodedata.name(char, "")))


def is_mark(char: str) -> bool:
    return unicodedata.category(char) in ("Mn", "Mc")


def is_word_part(char: str) -> bool:
    is_letter_or_number = unicodedata.category(char)[0] in "LN" or ord(char) in IDEOGRAPH_PLANES
    return (is_letter_or_number or is_mark(char)) and char not in PUNCTUATION_IN_USE


def is_emoji(char: str) -> bool:
    return unicodedata.category(char) in ("So", "Cn") and any(low <= ord(char) <= high for low, high in EMOJI_RANGES)


def is_separator(char: str) -> bool:
    """A symbol that normalises to letters (㎏) or to the end of a name (＋, ＃) must last until it has."""
    if is_word_part(char) or is_emoji(char):
        return False
    spelled = unicodedata.normalize("NFKC", char)
    return char in PUNCTUATION_IN_USE or not any(part.isalnum() or part in "+#" for part in spelled)


def is_cjk(char: str) -> bool:
    is_letter = is_word_part(char) and not is_mark(char)
    return ord(char) in IDEOGRAPH_PLANES or (is_letter and bool(CJK_NAME.match(unicodedata.name(char, ""))))


def is_spaceless(char: str) -> bool:
    """A letter or mark of the other scripts that put no spaces between words."""
    return unicodedata.category(char)[0] in "LM" and bool(SPACELESS_NAME.match(unicodedata.name(char, "")))


def is_vowel_point(char: str) -> bool:
    return is_mark(char) and unicodedata.name(char, "").startswith(("ARABIC", "HEBREW"))


def is_reordered(char: str) -> bool:
    return unicodedata.combining(unicodedata.normalize("NFKD", char)[0]) != 0


def is_latin_or_greek(char: str) -> bool:
    return char.isalpha() and unicodedata.name(char, "").startswith(("LATIN", "GREEK"))


def escaped(code: int) -> str:
    return f"\\\\u{code:04x}" if code <= 0xFFFF else f"\\\\U{code:08x}"


def character_class(is_member: Callable[[str], bool]) -> list[str]:
    codes = (ord(char) for char in NON_ASCII if is_member(char))
    runs = ([code for _, code in run] for _, run in groupby(enumerate(codes), lambda pair: pair[1] - pair[0]))
    return [escaped(run[0]) + (f"-{escaped(run[-1])}" if len(run) > 1 else "") for run in runs]


def lower_case_map() -> list[str]:
    # Only İ lowers to two characters: i and a dot that i has already.
    pairs = {char: char.lower()[0] for char in NON_ASCII if char.lower() != char}
    return json.dumps(pairs, separators=(", ", ":")).replace("\\", "\\\\").split()


def constant(name: str, comment: str, pieces: Iterable[str], sql_type: str = "text") -> str:
    lines = "\n".join(f"    '{line.replace(' ', '')}'" for line in textwrap.wrap(" ".join(pieces), 120))
    return (
        f"-- {comment}\n"
        f"create or replace function sqlir.{name}() returns {sql_type}\n"
        f"language sql immutable parallel safe as $$\n  select\n   E{lines.lstrip()}::{sql_type}\n$$;\n"
    )


def main() -> None:
    if unicodedata.unidata_version != UNICODE_VERSION:
        sys.exit(f"this Python has Unicode {unicodedata.unidata_version}, not {UNICODE_VERSION}: use Python 3.11")
    classes = [
        ("separators", "What ends a word, unassigned code points included.", is_separator),
        ("invisibles", "What stands unseen inside a word: soft hyphens, joiners, direction marks.", is_invisible),
        ("marks", "Combining marks that begin no word.", lambda char: is_mark(char) and not is_spaceless(char)),
        ("vowel_points", "What Arabic and Hebrew mostly leave unwritten.", is_vowel_point),
        ("reordered", "What normalisation sorts when several stand in a row.", is_reordered),
        ("spaces", "White space and controls.", lambda char: char.isspace() or unicodedata.category(char) == "Cc"),
        ("cjk", "Chinese, Japanese and Korean letters.", is_cjk),
        ("spaceless", "Thai, Lao, Khmer and Burmese letters and marks.", is_spaceless),
        ("emoji", "Emoji and other pictographs.", is_emoji),
        ("latin_greek", "Latin and Greek letters.", is_latin_or_greek),
        ("capitals", "What has a lower-case form.", lambda char: char.lower() != char),
        ("small_letters", "Lower-case letters.", lambda char: unicodedata.category(char) == "Ll"),
    ]
    header = (
        f"-- Generated by tools/unicode_tables.py from Unicode {UNICODE_VERSION}. Do not edit.\n"
        "-- Each text is the inside of a regular expression's [brackets], and leaves ASCII out.\n"
    )
    functions = [constant(f"unicode_{name}", comment, character_class(test)) for name, comment, test in classes]
    functions.append(constant("unicode_lower_case", "Each capital's lower-case form.", lower_case_map(), "jsonb"))
    TARGET.write_text("\n".join([header, *functions]))


if __name__ == "__main__":
    main()
