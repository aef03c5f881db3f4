"""Makes users' text come out of matplotlib as it went in: no mathtext, and no empty boxes."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import matplotlib
from matplotlib import font_manager
from matplotlib.text import Text

from mlaudit.messages import MlauditWarning, say
from mlaudit.report.text import escaped, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The usual Chinese fonts of Linux, macOS and Windows. Any other installed font is tried after them.
_CHINESE_FAMILIES = (
    "Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "PingFang SC", "Hiragino Sans GB",
    "Microsoft YaHei", "SimHei", "WenQuanYi Micro Hei", "Noto Sans CJK JP", "Arial Unicode MS",
)  # fmt: skip


def make_legible(ax: Axes, lang: str) -> None:
    """Give every label a font for each of its characters, or spell them out and say why."""
    labels = ax.findobj(Text)
    own = list(matplotlib.rcParams["font.family"])
    needed = {character for label in labels for character in printable(label.get_text())}
    fallbacks, missing = _cover(needed - _glyphs(own[0]))
    spelling = {ord(character): escaped(character) for character in missing}

    def legible(label: Text) -> str:
        return printable(label.get_text()).translate(spelling)

    # Tick labels are rewritten from their formatter at each draw.
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticklabels([legible(label) for label in axis.get_ticklabels()])
    for label in labels:
        label.set(text=legible(label), parse_math=False, usetex=False, fontfamily=own + fallbacks)
    if missing:
        sample = "".join(sorted(missing)[:8])
        message = say("chart.no_font", lang, characters=sample, cache=matplotlib.get_cachedir())
        warnings.warn(message, MlauditWarning, stacklevel=5)


def _cover(characters: set[str]) -> tuple[list[str], set[str]]:
    """Installed families that have the characters, and the characters that none has."""
    installed = set(font_manager.get_font_names())
    preferred = [family for family in _CHINESE_FAMILIES if family in installed]
    # "Last Resort" fonts claim every character and draw a box for each.
    others = [f for f in sorted(installed) if "lastresort" not in f.lower().replace(" ", "")]
    families = []
    for family in preferred + others:
        if not characters:
            break
        if found := characters & _glyphs(family):
            families.append(family)
            characters = characters - found
    return families, characters


def _glyphs(family: str) -> set[str]:
    path = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return set(map(chr, font_manager.get_font(path).get_charmap()))
