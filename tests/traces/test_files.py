import os

import pytest

from lutui.support.errors import InputError
from lutui.support.files import decode, writing

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and /dev")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_decode(encoding):
    assert decode("café €1\n".encode(encoding), "x") == "café €1\n"


def test_an_interrupted_write_changes_nothing(save, tmp_path):
    path = save("old")
    with pytest.raises(KeyboardInterrupt), writing(path) as file:
        file.write("new")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize("name", ["missing/file", "", "new/"])
def test_a_bad_path_is_an_input_error(tmp_path, name):
    with pytest.raises(InputError, match="cannot write"), writing(f"{tmp_path}/{name}"):
        pass


@posix
def test_links_and_permissions_are_kept(save, tmp_path):
    target, link = save("old"), tmp_path / "link"
    usual = target.stat().st_mode
    target.chmod(0o640)
    link.symlink_to(target)
    for path in (link, tmp_path / "new"):
        with writing(path) as file:
            file.write("new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o640)
    assert (tmp_path / "new").stat().st_mode == usual


@posix
def test_redirected_stdout_is_appended_to(capfd):
    os.write(1, b"before ")
    with writing("/dev/stdout") as file:
        file.write("after")
    assert capfd.readouterr().out == "before after"
