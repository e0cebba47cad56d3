"""Finds installed fonts for the characters that Matplotlib's own font lacks."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager, ft2font

DEFAULT = "DejaVu Sans"


@cache
def fonts_for(text: str) -> tuple[list[str], str]:
    """The font families to draw this text with, and the characters that none of them has."""
    default = font_manager.get_font(font_manager.findfont(DEFAULT)).get_charmap()
    families, missing = [DEFAULT], {character for character in text if character.isprintable()}
    missing = {character for character in missing if ord(character) not in default}
    for path in sorted(font_manager.findSystemFonts()) if missing else []:
        with suppress(RuntimeError, OSError, NotImplementedError):  # not every font can be read
            font = ft2font.FT2Font(path)
            if found := {character for character in missing if font.get_char_index(ord(character))}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
    return families, "".join(sorted(missing))
