"""A worked example as the text of a file: a web page, an SVG figure, Markdown or LaTeX."""

import json
import re
import unicodedata
from base64 import b64encode
from collections.abc import Callable, Iterator
from hashlib import sha256
from html import escape
from itertools import pairwise
from pathlib import Path
from string import Template
from textwrap import wrap

from rich.cells import cell_len

from lutui.export.example import ShownRequest, WorkedExample, with_new_captions
from lutui.render.names import shorten
from lutui.support import progress

# The web page


def web_page(example: WorkedExample) -> str:
    """The example as one HTML page to step through, with its style and script inside."""
    data = {
        "names": example.names,
        "lists": example.lists,
        "code": example.code,
        "requests": [
            (request.number, request.item, request.caption) for request in example.requests
        ],
        "steps": [
            {"request": index, **step._asdict()}
            for index, request in enumerate(example.requests)
            for step in request.steps
        ],
    }
    html, style, script = (
        Path(__file__).with_name(name).read_text(encoding="utf-8")
        for name in ("webpage.html", "webpage.css", "webpage.js")
    )
    return Template(html).substitute(
        title=escape(example.title),
        settings=escape(example.settings),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),  # no </script>
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


# The figure

MOST_PANELS = 12  # requests that a figure draws
LONGEST_NAME = 16  # cells
COLOURS = "#1552c8", "#9a4a00", "#07706b", "#1a7530", "#8a2aa0"
PAPER, INK, MUTED, EDGE = "#fff", "#22262c", "#61666e", "#c4c8ce"
LETTER, LINE, TILE, MARGIN = 8.5, 20, 26, 16  # a letter's width; a line's and a tile's height
BOLD, SMALL = ' font-weight="bold"', ' font-size="11"'
CENTRED, RIGHT = ' text-anchor="middle"', ' text-anchor="end"'


def svg_figure(example: WorkedExample) -> str:
    """The example as an SVG figure of the lists at the start, and after each request."""
    start, *requests = example.requests
    before = f"Before request {requests[0].number:,}"
    if len(requests) > MOST_PANELS:
        progress.notice(
            "The figure shows the start and the end. To see every request,"
            f" choose at most {MOST_PANELS} with --from and --to"
        )
        requests = requests[-1:]
    canvas = _SvgCanvas(example, [start, *requests])
    canvas.paragraph(example.title, INK, BOLD)
    canvas.paragraph(example.settings, MUTED)
    for request, caption in with_new_captions([start, *requests]):
        heading = before
        if request.item is not None:
            heading = f"After request {request.number:,}, for {example.names[request.item]}"
        if coin := request.steps[-1].coin:
            heading += f" ({coin})"
        canvas.y += LINE
        canvas.paragraph(heading, INK, BOLD)
        for line in caption:
            canvas.paragraph(line, MUTED)
        canvas.lists(request)
    width, height = f"{canvas.width:g}", f"{canvas.y + MARGIN:g}"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}"'
            ' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">',
            f"<title>{escape(example.title)}</title>",
            f'<rect width="100%" height="100%" fill="{PAPER}"/>',
            *canvas.elements,
            "</svg>\n",
        ]
    )


class _SvgCanvas:
    """Collects SVG elements from the top down, in columns that suit all of these requests."""

    def __init__(self, example: WorkedExample, requests: list[ShownRequest]) -> None:
        steps = [request.steps[-1] for request in requests]
        items = {item for step in steps for state in step.lists for item in state.items}
        self.names = {item: shorten(example.names[item], LONGEST_NAME) for item in items}
        numbers = [str(at or 0) for step in steps for at in step.positions]
        self.pitch = LETTER * max(2, *map(cell_len, [*self.names.values(), *numbers])) + 18
        self.left = MARGIN + LETTER * max(cell_len(each.label) for each in example.lists) + 12
        self.right = self.left + self.pitch * max(len(step.positions) for step in steps)
        self.column = LETTER * max(5, *(len(f"{each.total:,}") for each in steps[-1].lists)) + 12
        self.width = max(self.right + 2 * self.column + MARGIN, 560)
        self.example = example
        self.elements: list[str] = []
        self.y = MARGIN

    def write(self, x: float, down: int, text: str, fill: str, style: str = "") -> None:
        """Add one piece of text, `down` pixels below the current row's top."""
        place = f'x="{x:g}" y="{self.y + down}"'
        self.elements.append(f'<text {place} fill="{fill}"{style}>{escape(text)}</text>')

    def paragraph(self, text: str, fill: str, style: str = "") -> None:
        """Add text that is wrapped to the figure's width, and move down past it."""
        letters = (self.width - 2 * MARGIN) / LETTER * len(text) / max(cell_len(text), 1)
        for line in wrap(text, max(int(letters), 1)):
            self.write(MARGIN, 15, line, fill, style)
            self.y += LINE

    def lists(self, request: ShownRequest) -> None:
        """Draw the lists as the request leaves them, with positions above and costs beside."""
        step = request.steps[-1]
        middles = []
        for slot, position in enumerate(step.positions):
            x = self.left + (slot + 0.5) * self.pitch
            self.write(x, 15, str(position or "…"), MUTED, CENTRED + SMALL)
            if position is not None:
                middles.append(x)
        costs, totals = self.right + self.column, self.right + 2 * self.column
        self.write(costs, 15, "cost" if request.costs else "", MUTED, RIGHT + SMALL)
        self.write(totals, 15, "total", MUTED, RIGHT + SMALL)
        self.y += LINE
        for row, (shown, state) in enumerate(zip(self.example.lists, step.lists, strict=True)):
            colour = COLOURS[shown.colour % len(COLOURS)]
            self.write(MARGIN, 18, shown.label, colour, BOLD)
            for x, item in zip(middles, state.items, strict=True):
                requested = item == request.item
                self.elements.append(
                    f'<rect x="{x - self.pitch / 2 + 3:g}" y="{self.y}" width="{self.pitch - 6:g}"'
                    f' height="{TILE}" rx="5" fill="{colour if requested else PAPER}"'
                    f' stroke="{colour if requested else EDGE}"/>'
                )
                self.write(x, 18, self.names[item], PAPER if requested else INK, CENTRED)
            self.write(costs, 18, f"{request.costs[row]:,}" if request.costs else "", INK, RIGHT)
            self.write(totals, 18, f"{state.total:,}", INK, RIGHT)
            self.y += TILE + 6


# The tables, in Markdown and LaTeX

COLUMNS = ["Request", "Coin", "List", "Order afterwards", "Moves", "Cost", "Total"]

SHORT_ROWS = 1500  # characters of LaTeX; no page ends among rows that have fewer in all
LONGEST_UNBROKEN = 8  # characters of a long word, in LaTeX


def _table_rows(
    example: WorkedExample, request: ShownRequest, escaped: Callable[[str], str], bold: str
) -> list[list[str]]:
    """The table's cells for one request: a row for each list.

    `escaped` makes text safe in the file's markup, and `bold` is a % format for the requested item.
    """
    names, step = example.names, request.steps[-1]
    between = " " if all(name.isalnum() for name in names.values()) else f" {escaped('·')} "
    title = "Start" if request.item is None else f"{request.number:,}: {names[request.item]}"
    rows = []
    for index, (shown, state) in enumerate(zip(example.lists, step.lists, strict=True)):
        items = iter(state.items)
        words = []
        for before, position in pairwise([0, *step.positions]):
            if position is None:
                words.append(escaped("…"))
                continue
            item = next(items)
            word = bold % escaped(names[item]) if item == request.item else escaped(names[item])
            words.append(f"({position:,}) {word}" if before is None else word)
        rows.append(
            [
                escaped(title) if index == 0 else "",
                step.coin if index == 0 else "",
                escaped(shown.label),
                between.join(words),
                escaped(request.moves[index]) if request.moves else "",
                f"{request.costs[index]:,}" if request.costs else "",
                f"{state.total:,}",
            ]
        )
    return rows


def _introduction(example: WorkedExample) -> str:
    """The paragraph before the table: the settings, each list's role, and how to read a move."""
    roles = "".join(f" {each.label}: {each.role}." for each in example.lists if each.role)
    return f"{example.settings}{roles} A move goes from one position to another; 1 is the front."


def _sentences_by_request(example: WorkedExample) -> Iterator[tuple[str, list[str]]]:
    """Each request's heading, with the sentences of its steps."""
    for request in example.requests:
        if request.item is not None:
            title = f"Request {request.number:,}: {example.names[request.item]}"
            yield title, [step.sentence for step in request.steps]


def markdown(example: WorkedExample) -> str:
    """The example in Markdown: a table, and then each step's sentence."""

    def line(cells: list[str]) -> str:
        """One row of a Markdown table."""
        return f"| {' | '.join(cells)} |"

    lines = [f"# {_escape_markdown(example.title)}", "", _escape_markdown(_introduction(example))]
    for request, caption in with_new_captions(example.requests):
        for paragraph in caption:
            lines += ["", _escape_markdown(paragraph.strip())]
        if caption or not request.number:  # no cell spans the columns, so the table starts again
            lines += ["", line(COLUMNS), line(["---"] * 5 + ["--:"] * 2)]
        lines += map(line, _table_rows(example, request, _escape_markdown, "**%s**"))
    lines += ["", "## Step by step"]
    for title, sentences in _sentences_by_request(example):
        lines += ["", f"### {_escape_markdown(title)}", ""]
        lines += [f"- {_escape_markdown(sentence)}" for sentence in sentences]
    return "\n".join(lines) + "\n"


def _escape_markdown(text: str) -> str:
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
_TEX_MATHS = {
    **{"≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx", "→": r"\to", "←": r"\gets"},
    **{"×": r"\times", "·": r"\cdot", "÷": r"\div", "±": r"\pm", "∞": r"\infty"},
    **{"⌈": r"\lceil", "⌉": r"\rceil", "⌊": r"\lfloor", "⌋": r"\rfloor"},
    **{"ε": r"\varepsilon", "λ": r"\lambda"},
    **{c: "\\" + unicodedata.name(c).split()[-1].lower() for c in "αβγδζηθικμνξπρστυφχψω"},
    **{c: "\\" + unicodedata.name(c).split()[-1].title() for c in "ΓΔΘΞΠΣΦΨΩ"},
    **{"−": "-", "<": "<", ">": ">", "|": "|", "²": "^2"},
}


def latex(example: WorkedExample) -> str:
    """The example as a LaTeX document: a table, and then each step's sentence."""
    rows = []
    across = rf"\multicolumn{{{len(COLUMNS)}}}{{@{{}}L{{.99}}@{{}}}}"
    for request, caption in with_new_captions(example.requests):
        lines = [rf"{across}{{\sffamily {_escape_tex(line)}}}" for line in caption]
        lines += map(" & ".join, _table_rows(example, request, _escape_tex, r"\textbf{%s}"))
        together = "*" if sum(map(len, lines)) < SHORT_ROWS else ""
        rows.append(f" \\\\{together}\n".join(lines) + r" \\ \hline")
    steps = [
        rf"\medskip\textbf{{{_escape_tex(title)}}}\par\nobreak "
        + "".join(f"\n{_escape_tex(sentence)}\\par" for sentence in sentences)
        for title, sentences in _sentences_by_request(example)
    ]
    parts = {
        "title": _escape_tex(example.title),
        "introduction": _escape_tex(_introduction(example)),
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
    return _DOCUMENT.substitute(parts, fallbacks=_FALLBACK + declared if foreign else "")


def _escape_tex(text: str) -> str:
    """LaTeX that prints this text as it is, and lets a long word break."""

    def written(character: str) -> str:
        """One character as LaTeX."""
        if character in _TEX_COMMANDS:
            return f"\\{_TEX_COMMANDS[character]}{{}}"
        if character in _TEX_MATHS:
            return f"${_TEX_MATHS[character]}${{}}"
        return f"\\{character}" if character in "#$%&_{}" else character

    tex = ""
    for piece in re.findall(rf"\S{{{LONGEST_UNBROKEN}}}(?=\S{{2}})|\S+|\s+", text):
        tex += "".join(map(written, piece))
        if len(piece) == LONGEST_UNBROKEN:
            tex += r"\allowbreak{}"
    # Two of - , ' in a row must stay two.
    return re.sub(r"([-,'])(?=\1)", r"\1\\kern0pt{}", tex)


WRITERS = {".html": web_page, ".svg": svg_figure, ".md": markdown, ".tex": latex}
