"""A handout as the text of a file: a web page, an SVG figure, Markdown or LaTeX."""

import json
import re
import unicodedata
from base64 import b64encode
from collections.abc import Callable, Iterator
from hashlib import sha256
from html import escape
from itertools import pairwise, starmap
from pathlib import Path
from string import Template
from textwrap import TextWrapper, wrap
from typing import NamedTuple

from rich.cells import cell_len

from lutui.export.example import ListState, ShownRequest, WorkedExample, with_new_captions
from lutui.export.handout import Handout
from lutui.support import progress
from lutui.support.spec import require
from lutui.support.text import isolated


def _template(name: str) -> str:
    """The text of a file that lies beside this one."""
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _number(cost: int | None) -> str:
    return "" if cost is None else f"{cost:,}"


# The web page


def web_page(handout: Handout) -> str:
    """The handout as one HTML page to step through, with its style and script inside."""
    script, data = _template("webpage.js"), json.dumps(_with_keys(handout), separators=(",", ":"))
    return Template(_template("webpage.html")).substitute(
        title=escape(handout.title),
        data=data.replace("<", r"\u003c"),  # no </script>
        style=_template("webpage.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _with_keys(value: object) -> object:
    """The value with each named tuple in it as a dictionary, since JSON would drop the names."""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return {key: _with_keys(field) for key, field in value._asdict().items()}
    return [*map(_with_keys, value)] if isinstance(value, list) else value


# The figure

MOST_PANELS = 12  # requests that a figure draws
FIGURE_NAMES = 14  # cells
COLOURS = "#1552c8", "#9a4a00", "#07706b", "#1a7530", "#8a2aa0"
PAPER, INK, MUTED, EDGE, SHADE = "#fff", "#22262c", "#61666e", "#c4c8ce", "#cfe8d4"
LETTER, LINE, TILE, MARGIN = 8.5, 20, 26, 16  # a letter's width; a line's and a tile's height
BOLD, SMALL = ' font-weight="bold"', ' font-size="11"'
UNDERLINED = ' text-decoration="underline"'
CENTRED, RIGHT = ' text-anchor="middle"', ' text-anchor="end"'


def svg_figure(handout: Handout) -> str:
    """The example as an SVG figure of the lists at the start, and after each request."""
    require(not handout.is_course, "a figure is of one scene; write a course as .html, .md or .tex")
    (example,) = handout.sheets
    start, *requests = example.requests
    before = f"Before request {requests[0].number:,}"
    if len(requests) > MOST_PANELS:
        advice = f"choose at most {MOST_PANELS} with --from and --to"
        require(not handout.exercise, f"an exercise's figure shows every request; {advice}")
        progress.notice(f"The figure shows the start and the end. To see every request, {advice}")
        requests = requests[-1:]
    canvas = _SvgCanvas(example, [start, *requests])
    canvas.paragraph(example.title, INK, BOLD)
    states = (f"Under an item of {e.label}: {e.state}." for e in example.lists if e.state)
    for line in example.introduction, *states, handout.instructions(example):
        canvas.paragraph(line, MUTED)
    for request, caption in with_new_captions([start, *requests]):
        heading = before
        if request.item is not None:
            heading = f"After request {request.number:,}, for {canvas.names[request.item]}"
        canvas.y += LINE
        canvas.paragraph(heading + (request.coin and f" ({request.coin})"), INK, BOLD)
        for line in caption:
            canvas.paragraph(line, MUTED)
        canvas.lists(request)
        for line in example.figures(request):
            canvas.paragraph(line, INK)
    if handout.exercise or any("code" in request.opened for request in requests):
        canvas.y += LINE
        for line in example.code_lines:
            canvas.paragraph(line, INK, ' xml:space="preserve"')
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
        self.names = example.names[FIGURE_NAMES]
        states = [state for step in steps for state in step.lists]
        texts = [self.names[item] for state in states for item in state.items]
        texts += [text for state in states for text in state.states]
        texts += [str(at or 0) for step in steps for at in step.positions]
        self.pitch = LETTER * max(2, *map(cell_len, texts)) + 18
        self.left = MARGIN + LETTER * max(cell_len(each.label) for each in example.lists) + 12
        self.right = self.left + self.pitch * max(len(step.positions) for step in steps)
        self.column = LETTER * max(5, *(len(_number(each.total)) for each in states)) + 12
        self.width = max(self.right + 2 * self.column + MARGIN, 560)
        self.example = example
        self.elements: list[str] = []
        self.y = MARGIN

    def write(self, x: float, down: int, text: str, fill: str, style: str = "") -> None:
        """Add one piece of text, `down` pixels below the current row's top."""
        place = f'x="{x:g}" y="{self.y + down}"'
        if text:
            self.elements.append(f'<text {place} fill="{fill}"{style}>{escape(text)}</text>')

    def box(self, x: float, width: float, fill: str, edge: str, margin: int = 0) -> None:
        """Add a rectangle in the current row, as high as a tile with that margin."""
        self.elements.append(
            f'<rect x="{x:g}" y="{self.y - margin}" width="{width:g}" height="{TILE + 2 * margin}"'
            f' rx="{0 if margin else 5}" fill="{fill}" stroke="{edge}"/>'
        )

    def paragraph(self, text: str, fill: str, style: str = "") -> None:
        """Add text that is wrapped to the figure's width, and move down past it."""
        letters = (self.width - 2 * MARGIN) / LETTER * len(text) / max(cell_len(text), 1)
        for line in wrap(text, max(int(letters), 1)):
            self.write(MARGIN, 15, isolated(line), fill, style)
            self.y += LINE

    def lists(self, request: ShownRequest) -> None:
        """Draw the lists as the request leaves them, with positions above and costs beside."""
        step = request.steps[-1]
        lefts = {}  # of each position's column
        for slot, position in enumerate(step.positions):
            x = self.left + slot * self.pitch
            self.write(x + self.pitch / 2, 15, str(position or "…"), MUTED, CENTRED + SMALL)
            if position is not None:
                lefts[position] = x
        costs, totals = self.right + self.column, self.right + 2 * self.column
        self.write(costs, 15, "cost" if request.number else "", MUTED, RIGHT + SMALL)
        self.write(totals, 15, "total", MUTED, RIGHT + SMALL)
        self.y += LINE
        for row, (shown, state) in enumerate(zip(self.example.lists, step.lists, strict=True)):
            colour = COLOURS[shown.colour % len(COLOURS)]
            self.write(MARGIN, 18, shown.label, colour, BOLD)
            self.tiles(request, state, lefts, colour)
            self.write(costs, 18, f"{request.costs[row]:,}" if request.costs else "", INK, RIGHT)
            self.write(totals, 18, _number(state.total), INK, RIGHT)
            if state.total is None:
                for right in costs, totals:
                    self.box(right - self.column + 8, self.column - 6, PAPER, EDGE)
            self.y += TILE + (LINE if any(state.states) else 8)

    def tiles(
        self, request: ShownRequest, state: ListState, lefts: dict[int, float], colour: str
    ) -> None:
        """Draw one list's blocks and items; the tiles are empty if an exercise asks for them."""
        if state.allowed:
            left, right = lefts[state.allowed[0]], lefts[state.allowed[-1]] + self.pitch
            self.box(left, right - left, SHADE, COLOURS[3], 3)
        for index, (position, x) in enumerate(lefts.items()):
            if state.ends_block(position, self.example.length):
                self.box(x + self.pitch - 1, 2, INK, "none", 3)
            item = state.items[index] if state.items else None
            requested = item is not None and item == request.item
            self.box(x + 4, self.pitch - 8, *((colour, colour) if requested else (PAPER, EDGE)))
            if item is not None:
                middle, style = x + self.pitch / 2, UNDERLINED * (item == request.watched)
                self.write(
                    middle, 18, self.names[item], PAPER if requested else INK, CENTRED + style
                )
                self.write(middle, TILE + 12, state.states[index], MUTED, CENTRED + SMALL)


# The tables, in Markdown and LaTeX

COLUMNS = ["Request", "Coin", "List", "Order afterwards", "Moves", "Cost", "Total"]
TABLE_NAMES = 40  # cells


class _Markup(NamedTuple):
    """How one kind of file writes what a table holds."""

    escaped: Callable[[str], str]  # makes text safe
    requested: str  # a % format for the item
    watched: str
    block_end: str


def _table_rows(example: WorkedExample, request: ShownRequest, markup: _Markup) -> list[list[str]]:
    """The table's cells for one request: a row for each list."""
    names, escaped = example.names[TABLE_NAMES], markup.escaped
    title = "Start" if request.item is None else f"{request.number:,}: {names[request.item]}"
    return [
        [
            escaped(title) if index == 0 else "",
            request.coin if index == 0 else "",
            escaped(shown.label),
            _order(example, request, state, markup) if state.items else "",
            escaped(request.moves[index]) if request.moves else "",
            f"{request.costs[index]:,}" if request.costs else "",
            _number(state.total),
        ]
        for index, (shown, state) in enumerate(
            zip(example.lists, request.steps[-1].lists, strict=True)
        )
    ]


def _order(example: WorkedExample, request: ShownRequest, state: ListState, markup: _Markup) -> str:
    """The cell that has a list's items in order, each with its state, and its blocks."""
    names, escaped = example.names[TABLE_NAMES], markup.escaped
    between = " " if all(name.isalnum() for name in names.values()) else f" {escaped('·')} "
    items = zip(state.items, state.states, strict=True)
    text = ""
    for before, position in pairwise([0, *request.steps[-1].positions]):
        if before != 0:
            ends_block = before is not None and state.ends_block(before, example.length)
            text += f" {markup.block_end} " if ends_block else between
        if position is None:
            text += escaped("…")
            continue
        item, kept = next(items)
        word = escaped(names[item])
        word = markup.watched % word if item == request.watched else word
        word = markup.requested % word if item == request.item else word
        text += f"({position:,}) " * (before is None) + word + escaped(kept and f"[{kept}]")
    return text


def _before_the_table(handout: Handout, example: WorkedExample) -> list[str]:
    """The paragraphs before a table: what it is of, how to read it, and any exercise."""
    notes = [example.introduction, "A move goes from one position to another; 1 is the front."]
    for shown, state in zip(example.lists, example.requests[0].steps[0].lists, strict=True):
        if shown.state:
            notes.append(f"In brackets after an item of {shown.label}: {shown.state}.")
        if 0 < state.block_size < example.length:
            notes.append(f"A bar ends each of {shown.label}'s blocks.")
    if any(request.watched is not None for request in example.requests):
        notes.append("The item to watch is in italics.")
    return [*filter(None, [" ".join(notes), handout.instructions(example)])]


def _sentences_by_request(example: WorkedExample) -> Iterator[tuple[str, list[str]]]:
    """Each request's heading, with the sentences of its steps."""
    for request in example.requests:
        if request.item is not None:
            title = f"Request {request.number:,}: {example.names[TABLE_NAMES][request.item]}"
            yield title, [step.sentence for step in request.steps]


def markdown(handout: Handout) -> str:
    """The handout in Markdown. A course starts with its contents and its definitions."""
    parts = []
    if handout.is_course:
        contents = (f"- {_escape_markdown(example.title)}" for example in handout.examples)
        parts += [f"# {handout.title}", "\n".join(contents), "## Definitions"]
        for heading, text in handout.definitions:
            lines = (_escape_markdown(line.strip()) for line in text.splitlines())
            parts += [f"### {_escape_markdown(heading)}", *lines]
    for example in handout.sheets:
        parts += _markdown_parts(handout, example)
    return "\n\n".join(parts) + "\n"


def _markdown_parts(handout: Handout, example: WorkedExample) -> list[str]:
    """One example's paragraphs: a table, the pseudocode, and then each step's sentence."""
    escaped = _escape_markdown

    def lines(*rows: list[str]) -> str:
        """Rows of a Markdown table, each after a line break."""
        return "".join(f"\n| {' | '.join(cells)} |" for cells in rows)

    parts = [f"# {escaped(example.title)}", *map(escaped, _before_the_table(handout, example))]
    for request, caption in with_new_captions(example.requests):
        parts += [escaped(isolated(line)) for line in caption]
        if caption or not request.number:  # no cell spans the columns, so the table starts again
            parts.append(lines(COLUMNS, ["---"] * 5 + ["--:"] * 2).lstrip())
        parts[-1] += lines(
            *_table_rows(example, request, _Markup(escaped, "**%s**", "*%s*", r"\|")),
            *(["", "", "", escaped(text), "", "", ""] for text in example.figures(request)),
        )
    parts += ["## Pseudocode", "\n".join(f"    {line}" for line in example.code_lines)]
    if not handout.exercise:
        parts.append("## Step by step")
        for title, sentences in _sentences_by_request(example):
            parts += [f"### {escaped(title)}", "\n".join(f"- {escaped(s)}" for s in sentences)]
    return parts


def _escape_markdown(text: str) -> str:
    """Escapes what is markup anywhere, what would be a link, and what would begin a block."""
    text = re.sub(r"[\\`*_\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", text, flags=re.IGNORECASE)
    text = re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", text)
    return re.sub(r"^ | $", "&#32;", text)


SHORT_ROWS = 1500  # characters of LaTeX; no page ends among rows that have fewer in all
LONGEST_UNBROKEN = 15  # characters of a word; a longer one may break
LETTER_WIDTH = 0.0105  # of a line, in a table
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
    **{"∈": r"\in", "∑": r"\sum", "½": r"\frac12"},
    **{"⌈": r"\lceil", "⌉": r"\rceil", "⌊": r"\lfloor", "⌋": r"\rfloor"},
    **{"ε": r"\varepsilon", "λ": r"\lambda"},
    **{c: "\\" + unicodedata.name(c).split()[-1].lower() for c in "αβγδζηθικμνξπρστυφχψω"},
    **{c: "\\" + unicodedata.name(c).split()[-1].title() for c in "ΓΔΘΞΠΣΦΨΩ"},
    **{"−": "-", "<": "<", ">": ">", "|": "|", "²": "^2", "′": "'"},
}
# A no-break space, a soft hyphen, and the marks of direction, which TeX does not read.
_TEX_OTHERS = {"\xa0": "~", "\u202f": r"\,", "\xad": r"\-"} | dict.fromkeys(
    "\u200e\u200f\u2068\u2069", ""
)


def latex(handout: Handout) -> str:
    """The handout as a LaTeX document. A course starts with its contents and its definitions."""
    parts = []
    if handout.is_course:
        parts += [
            rf"\section*{{{handout.title}}}",
            r"\tableofcontents\clearpage",
            r"\section{Definitions}",
        ]
        for heading, text in handout.definitions:
            parts += [rf"\subsection*{{{_escape_tex(heading)}}}"]
            parts += [_wrapped(_escape_tex(line.strip())) for line in text.splitlines()]
    for example in handout.sheets:
        parts += [r"\clearpage"] * handout.is_course + _latex_parts(handout, example)
    body = "\n\n".join(parts)
    foreign = sorted(c for c in set(body) if not c.isascii())
    if letters := [c for c in foreign if c.isalpha() and "LATIN" not in unicodedata.name(c, "")]:
        progress.notice(
            f"pdflatex prints letters such as {letters[0]} as codes; the file says how to get them"
        )
    declared = "".join(f"\\fallback{{{ord(c):04X}}}{{{c}}}\n" for c in foreign)
    return Template(_template("handout.tex")).substitute(
        body=body, columns=" & ".join(COLUMNS), fallbacks=_FALLBACK + declared if foreign else ""
    )


def _latex_parts(handout: Handout, example: WorkedExample) -> list[str]:
    """One example's paragraphs: a table, the pseudocode, and then each step's sentence."""
    escaped = _escape_tex
    parts = [rf"\section{{{escaped(example.title)}}}"]
    parts += [_wrapped(escaped(text)) for text in _before_the_table(handout, example)]
    parts.append("\n".join(_latex_table(example)))
    parts.append("\n".join([r"\subsection*{Pseudocode}", *starmap(_latex_code, example.code)]))
    if not handout.exercise:
        parts.append(r"\subsection*{Step by step}")
        for title, sentences in _sentences_by_request(example):
            items = "\n".join(_wrapped(rf"\item {escaped(each)}", 2) for each in sentences)
            parts.append(f"\\begin{{steps}}{{{escaped(title)}}}\n{items}\n\\end{{steps}}")
    return parts


def _latex_table(example: WorkedExample) -> Iterator[str]:
    """The lines of an example's table, with a comment before each request's rows."""
    markup = _Markup(_escape_tex, r"\requested{%s}", r"\watched{%s}", r"\blockend{}")
    yield rf"\begin{{requests}}{{{_columns(example)}}}"
    for request, caption in with_new_captions(example.requests):
        rows = [rf"\note{{{_escape_tex(line)}}}" for line in caption]
        for *cells, total in _table_rows(example, request, markup):
            rows.append(" & ".join([*cells, total or r"\blank"]))
        rows += [rf"\figures{{{_escape_tex(text)}}}" for text in example.figures(request)]
        together = "*" if sum(map(len, rows)) < SHORT_ROWS else ""
        yield f"% Request {request.number}" if request.number else "% Start"
        yield from (_wrapped(rf"{row} \\{together}", 2) for row in rows[:-1])
        yield _wrapped(rf"{rows[-1]} \\ \hline", 2)
    yield r"\end{requests}"


def _latex_code(label: str | None, text: str) -> str:
    """One line of the pseudocode, or a listing's title."""
    if label is None:
        return rf"\listing{{{_escape_tex(text)}}}"
    indent, code = len(text) - len(text.lstrip()), _escape_tex(text.strip())
    return _wrapped(rf"\codeline{{{_escape_tex(label)}}}{{{indent}}}{{{code}}}")


def _columns(example: WorkedExample) -> str:
    """The widths of a table's columns. The order takes what the names and labels leave."""
    name = min(max(map(len, example.names[TABLE_NAMES].values())), LONGEST_UNBROKEN)
    label = min(max(len(each.label) for each in example.lists), LONGEST_UNBROKEN)
    first, third = max(0.08, LETTER_WIDTH * (name + 2)), LETTER_WIDTH * 1.4 * max(label, 4)
    widths = first, 0.05, third, 0.53 - first - third, 0.18
    return " ".join(f"L{{{width:.2f}}}" for width in widths) + " R{0.06} R{0.07}"


def _wrapped(tex: str, indent: int = 0) -> str:
    """LaTeX in lines that are short enough to edit. Those after the first are indented twice."""
    wrapper = TextWrapper(
        100, " " * indent, "  " * indent, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(tex.strip(" "))


def _escape_tex(text: str) -> str:
    """LaTeX that prints this text as it is, and lets a very long word break."""

    def written(character: str) -> str:
        """One character as LaTeX."""
        if character in _TEX_COMMANDS:
            return f"\\{_TEX_COMMANDS[character]}{{}}"
        if character in _TEX_MATHS:
            return f"${_TEX_MATHS[character]}$"
        return f"\\{character}" if character in "#$%&_{}" else _TEX_OTHERS.get(character, character)

    def word(match: re.Match[str]) -> str:
        """One word as LaTeX. A long one may break after a sign, or after a run of letters."""
        long = len(match[0]) > LONGEST_UNBROKEN
        pieces = re.findall(r"[^/._=]{0,10}[/._=]+|.{1,10}", match[0]) if long else [match[0]]
        return r"\allowbreak ".join("".join(map(written, piece)) for piece in pieces)

    tex = re.sub("[^ ]+", word, text)
    tex = tex.replace(r"MTF\_$\varepsilon$", r"MTF$_\varepsilon$")
    tex = re.sub(r"(?<!\\)\$\$", "{}", tex)  # two formulas in a row become one
    tex = re.sub(r"^\[", "{[}", tex)  # or it would be an option of what comes before
    return re.sub(r"([-,'])(?=\1)", r"\1\\kern0pt{}", tex)  # two of - , ' must stay two


WRITERS = {".html": web_page, ".svg": svg_figure, ".md": markdown, ".tex": latex}
