import pytest

import polygraft


def test_an_untranslated_file_is_zero_pairs_to_count_and_an_error_to_train_on(checkpoints, tmp_path):
    (file := tmp_path / "fr.po").write_text('msgid ""\nmsgstr "Language: fr\\n"\n\nmsgid "Save"\nmsgstr ""\n')
    account = polygraft.corpus(file, pair="en-fr", out=tmp_path / "pairs.jsonl")
    assert (account.read, account.kept, (tmp_path / "pairs.jsonl").read_text()) == (1, 0, "")
    assert "No segment is translated" in account.warnings[0]
    with pytest.raises(polygraft.InputError, match="No segment is translated"):
        polygraft.adapt(checkpoints["nllb"], file, pair="en-fr", out=tmp_path / "run")
