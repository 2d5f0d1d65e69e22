import io
import sys

import pytest

import polygraft
from polygraft.cli.main import main
from polygraft.cli.translate import bursts
from polygraft.core.errors import InputError


class Arrivals:
    def __init__(self, *chunks):
        self.chunks = list(chunks)

    def read1(self, size):
        return self.chunks.pop(0) if self.chunks else b""


def test_a_line_is_answered_before_the_next_is_read():
    stream = Arrivals(b"\xef\xbb\xbfeins\r\nzw\xc3", b"\xb6", b"lf\n\na\xe2\x80\xa8b\n", b"ende")
    lines = bursts(stream)
    assert next(lines) == ["eins"]
    assert len(stream.chunks) == 3
    assert list(lines) == [["zwölf", "", "a\u2028b"], ["ende"]]


def test_bad_bytes_are_reported_with_their_line():
    with pytest.raises(InputError, match="line 3 is not UTF-8"):
        list(bursts(Arrivals(b"a\nb\n", b"gr\xfc\xdf\n")))


def test_file_stdin_and_python_agree(checkpoints, tmp_path, monkeypatch, capsys):
    lines = ["Ein Hund.", "", "https://example.org", "Zwei Katzen"]
    expected = "".join(f"{line}\n" for line in polygraft.translate(checkpoints["nllb"], lines, pair="de-fr"))
    (file := tmp_path / "in.txt").write_text("\n".join(lines))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(file.read_bytes())))
    for arguments in ([str(file)], []):
        assert main(["translate", "--model", str(checkpoints["nllb"]), "--pair", "de-fr", *arguments]) == 0
        assert capsys.readouterr().out == expected
    assert expected.split("\n")[1:3] == lines[1:3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["nowhere.txt"], "nowhere.txt cannot be read"), (["--pivot", "Germen"], "German"), (["--beam", "0"], "beam")],
)
def test_bad_input_is_refused_before_stdin_is_read(checkpoints, capsys, arguments, message):
    assert main(["translate", "--model", str(checkpoints["nllb"]), "--pair", "de-fr", *arguments]) == 2
    assert message in capsys.readouterr().err
