"""On a trained model: what random ones cannot show."""

import polygraft


def test_graft_gains_and_keeps_what_fine_tuning_forgets(shared, tmp_path):
    def first(name, count, languages):
        for language in languages:
            lines = (shared / "data" / "multi30k" / f"{name}.{language}").read_bytes().splitlines(keepends=True)
            (tmp_path / f"{name}.{language}").write_bytes(b"".join(lines[:count]))
        return [tmp_path / f"{name}.{language}" for language in languages]

    def outcome(method, **options):
        data, test = first("new", 1100, ("de", "fr")), first("dev", 300, ("de", "en", "fr"))
        model, options = shared / "models" / "captions-nllb-tiny", {"steps": 60} | options
        run = polygraft.adapt(
            model, data, pair="de-fr", test=test, method=method, options=options, out=tmp_path / method
        )
        change = {each.direction: each.change for each in run.report.outcomes if each.text == "test"}
        return change.pop("de-fr"), -sum(change[name] for name in ("de-en", "en-de", "en-fr", "fr-en")) / 4

    gain, lost = outcome("graft")
    plain_gain, plain_lost = outcome("finetune", learning_rate=0.0017)  # the default would learn little in 60 steps
    assert gain > max(5, plain_gain)
    assert lost < 1.2 and plain_lost > 3
