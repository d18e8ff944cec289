"""A worked example as a table and then in sentences, in Markdown or LaTeX."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import pairwise
from string import Template

from lutui.export.example import ShownRequest, WorkedExample, captioned
from lutui.support import progress

COLUMNS = ["Request", "Coin", "List", "Order afterwards", "Moves", "Cost", "Total"]

Markup = Callable[[str], str]


def _rows(
    example: WorkedExample, request: ShownRequest, text: Markup, bold: str
) -> list[list[str]]:
    """A row for each list. `bold` is a format for the requested item."""
    names, step, rows = example.names, request.steps[-1], []
    between = " " if all(name.isalnum() for name in names.values()) else f" {text('·')} "
    title = "Start" if request.item is None else f"{request.number:,}: {names[request.item]}"
    for lane, (shown, state) in enumerate(zip(example.lists, step.lists, strict=True)):
        items, words = iter(state.items), []
        for before, position in pairwise([0, *step.positions]):
            if position is None:
                words.append(text("…"))
            else:
                item, place = next(items), f"({position:,}) " if before is None else ""
                words.append(place + (bold if item == request.item else "%s") % text(names[item]))
        rows.append(
            [
                *(("", "") if lane else (text(title), step.coin)),
                text(shown.label),
                between.join(words),
                text(request.moves[lane]) if request.moves else "",
                f"{request.costs[lane]:,}" if request.costs else "",
                f"{state.total:,}",
            ]
        )
    return rows


def _introduction(example: WorkedExample) -> str:
    roles = "".join(f" {each.label}: {each.role}." for each in example.lists if each.role)
    return f"{example.settings}{roles} A move goes from one position to another; 1 is the front."


def _told(example: WorkedExample) -> Iterator[tuple[str, list[str]]]:
    for request in example.requests:
        if request.item is not None:
            title = f"Request {request.number:,}: {example.names[request.item]}"
            yield title, [step.sentence for step in request.steps]


def markdown(example: WorkedExample) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [f"# {_markdown_text(example.title)}", "", _markdown_text(_introduction(example))]
    for request, caption in captioned(example.requests):
        for paragraph in caption:
            lines += ["", _markdown_text(paragraph.strip())]
        if caption or not request.number:  # no cell spans the columns, so the table starts again
            lines += ["", line(COLUMNS), line(["---"] * 5 + ["--:"] * 2)]
        lines += map(line, _rows(example, request, _markdown_text, "**%s**"))
    lines += ["", "## Step by step"]
    for title, sentences in _told(example):
        lines += ["", f"### {_markdown_text(title)}", ""]
        lines += [f"- {_markdown_text(sentence)}" for sentence in sentences]
    return "\n".join(lines) + "\n"


def _markdown_text(text: str) -> str:
    """Escapes what is markup anywhere, what would be a link, and what would begin a block."""
    text = re.sub(r"[\\`*_\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", text, flags=re.IGNORECASE)
    text = re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", text)
    return re.sub(r"^ | $", "&#32;", text)


_DOCUMENT = Template(r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{array,iftex,longtable}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\fi
$fallbacks\setlength\parindent{0pt}
\begin{document}
\section*{$title}
$introduction

{\small\renewcommand\arraystretch{1.2}
\setlength\tabcolsep{4pt}
\newcolumntype{L}[1]{>{\raggedright\arraybackslash}p{#1\linewidth}}
\newcolumntype{R}[1]{>{\raggedleft\arraybackslash}p{#1\linewidth}}
\begin{longtable}{@{}L{.11}L{.05}L{.09}L{.34}L{.17}R{.06}R{.08}@{}}
$columns \\ \hline\endhead
$rows
\end{longtable}}

\subsection*{Step by step}
\raggedright
$steps
\end{document}
""")
_FALLBACK = r"""% A character that the font lacks is printed as its code. To see it,
% use lualatex or xelatex, with \usepackage{fontspec}\setmainfont{a font that has it}.
\newcommand\fallback[2]{\ifPDFTeX
  \ifcsname u8:\detokenize{#2}\endcsname\else\DeclareUnicodeCharacter{#1}{[U+#1]\allowbreak}\fi
\else
  \catcode"#1=\active \begingroup\lccode`\~="#1 \lowercase{\endgroup\protected\def~}%
  {\iffontchar\font"#1 \char"#1\relax\else[U+#1]\allowbreak\fi}%
\fi}
"""
_TEX_COMMANDS = {
    "\\": "textbackslash",
    "^": "textasciicircum",
    "~": "textasciitilde",
    "`": "textasciigrave",
    '"': "textquotedbl",
    "…": "ldots",
}
_TEX_SIGNS = "≤le ≥ge ≠ne ≈approx →to ←gets ×times ·cdot ÷div ±pm ∞infty ⌈lceil ⌉rceil ⌊lfloor"
_TEX_SIGNS += " ⌋rfloor εvarepsilon λlambda"
_TEX_MATHS = {
    **{sign[0]: "\\" + sign[1:] for sign in _TEX_SIGNS.split()},
    **{c: "\\" + unicodedata.name(c).split()[-1].lower() for c in "αβγδζηθικμνξπρστυφχψω"},
    **{c: "\\" + unicodedata.name(c).split()[-1].title() for c in "ΓΔΘΞΠΣΦΨΩ"},
    **{"−": "-", "<": "<", ">": ">", "|": "|", "²": "^2"},
}


def latex(example: WorkedExample) -> str:
    rows, across = [], rf"\multicolumn{{{len(COLUMNS)}}}{{@{{}}L{{.99}}@{{}}}}"
    for request, caption in captioned(example.requests):
        lines = [rf"{across}{{\sffamily {_tex_text(line)}}}" for line in caption]
        lines += map(" & ".join, _rows(example, request, _tex_text, r"\textbf{%s}"))
        together = "*" * (sum(map(len, lines)) < 1500)  # no page ends among a few short rows
        rows.append(f" \\\\{together}\n".join(lines) + r" \\ \hline")
    steps = [
        rf"\medskip\textbf{{{_tex_text(title)}}}\par\nobreak "
        + "".join(f"\n{_tex_text(sentence)}\\par" for sentence in sentences)
        for title, sentences in _told(example)
    ]
    parts = {
        "title": _tex_text(example.title),
        "introduction": _tex_text(_introduction(example)),
        "columns": " & ".join(COLUMNS),
        "rows": "\n".join(rows),
        "steps": "\n\n".join(steps),
    }
    foreign = sorted(c for c in set("".join(parts.values())) if not c.isascii())
    if letters := [c for c in foreign if c.isalpha() and "LATIN" not in unicodedata.name(c, "")]:
        progress.notice(
            f"pdflatex prints letters such as {letters[0]} as codes; the file says how to get them"
        )
    declared = "".join(f"\\fallback{{{ord(c):04X}}}{{{c}}}\n" for c in foreign)
    return _DOCUMENT.substitute(parts, fallbacks=_FALLBACK * bool(foreign) + declared)


def _tex_text(text: str) -> str:
    def written(character: str) -> str:
        if character in _TEX_COMMANDS:
            return f"\\{_TEX_COMMANDS[character]}{{}}"
        if character in _TEX_MATHS:
            return f"${_TEX_MATHS[character]}${{}}"
        return "\\" * (character in "#$%&_{}") + character

    # A long word may break, and two of - , ' in a row stay two.
    pieces = re.findall(r"\S{8}(?=\S{2})|\S+|\s+", text)
    tex = "".join(
        "".join(map(written, piece)) + r"\allowbreak{}" * (len(piece) == 8) for piece in pieces
    )
    return re.sub(r"([-,'])(?=\1)", r"\1\\kern0pt{}", tex)
