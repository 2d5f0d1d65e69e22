import shutil

import pytest

from polygraft.core.errors import PolygraftError
from polygraft.core.files import whole


@pytest.mark.parametrize(("free", "error"), [(0, PolygraftError), (1 << 40, RuntimeError)])
def test_a_failed_write_leaves_the_old_file_and_names_a_full_disk(tmp_path, monkeypatch, free, error):
    usage = shutil.disk_usage(tmp_path)._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    (file := tmp_path / "state").write_text("old")
    with pytest.raises(error), whole(file) as scratch:
        scratch.write_text("half")
        raise RuntimeError("unexpected pos")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
