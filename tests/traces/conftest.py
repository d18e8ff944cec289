import pytest

from lutui import traces
from lutui.support.errors import InputError


@pytest.fixture
def save(tmp_path):
    def save(content, name="trace.dat"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def keys(save):
    """The requested keys in a file with this content."""

    def keys(content, **options):
        trace = traces.read(save(content), **options)
        return [trace.names[item] for item in trace.requests]

    return keys


@pytest.fixture
def refusal(save):
    """The message that a file with this content is refused with."""

    def refusal(content, **options):
        with pytest.raises(InputError) as error:
            traces.read(save(content), **options)
        return str(error.value)

    return refusal


@pytest.fixture
def small_chunks(monkeypatch):
    """Makes a file of a few kilobytes take the path of a large one."""
    monkeypatch.setattr("lutui.traces.text.CHUNK", 960)
