"""A worked example as one web page, which needs nothing else."""

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from pathlib import Path
from string import Template

from lutui.export.example import WorkedExample


def page(example: WorkedExample) -> str:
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
        Path(__file__).with_suffix(suffix).read_text(encoding="utf-8")
        for suffix in (".html", ".css", ".js")
    )
    return Template(html).substitute(
        title=escape(example.title),
        settings=escape(example.settings),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),  # no </script>
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
