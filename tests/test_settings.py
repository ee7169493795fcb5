import shutil
from pathlib import Path

import pytest

from hearsay_engine import Engine, load_config
from hearsay_engine.errors import ConfigError, ModelError
from hearsay_engine.settings.rules import load_rules
from tests.sounds import ROOT


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("inbox: x", ["`inbox`", "inboxes, state_dir"]),
        ("watch: {setle_s: 1}", ["`watch.setle_s`", "settle_s, quiet_s"]),
        ("device: tpu", ["`device`", "'cpu' or 'cuda'"]),
        ("workers: 0", ["`workers`", "greater than 0"]),
        ("workers: yes", ["`workers`", "integer"]),
        ("limits: {max_hours: long}", ["`limits.max_hours`", "number"]),
        ("detectors: [probe]", ["`detectors`", "ssl_probe"]),
        ("a: [", ["not valid YAML", "line"]),
        ("- a", ["key: value"]),
    ],
)
def test_a_wrong_setting_names_the_file_the_key_and_what_is_allowed(tmp_path, text, parts):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(ConfigError) as raised:
        load_config(tmp_path / "mine.yaml")
    for part in ("mine.yaml", *parts):
        assert part in str(raised.value)


@pytest.mark.parametrize(
    ("name", "text", "part"),
    [
        ("triage.yaml", "flag_above: 80", "less than or equal to 1"),
        ("triage.yaml", "flag_above: 0.2", "review_above"),
        ("triage.yaml", "actions: {a: {verdicts: [fake], copy_to: x}}", "'synthetic'"),
        ("triage.yaml", "actions: {a: {verdicts: [real], copy: x}}", "copy_to, command"),
        ("triage.yaml", "actions: {a: {verdicts: [real], command: rm x}}", "list"),
        ("triage.yaml", "actions: {a: {verdicts: [real], webhook: 'file:///x'}}", "https?"),
        ("fusion.yaml", "roles: {enf: vote}", "can be evidence"),
        ("fusion.yaml", "blend: mean", "best, fitted"),
        ("triage.yml", "", "triage.yaml"),
    ],
)
def test_a_wrong_rule_is_explained(tmp_path, name, text, part):
    (tmp_path / name).write_text(text)
    with pytest.raises(ConfigError) as raised:
        load_rules(tmp_path)
    assert name in str(raised.value)
    assert part in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_like_a_clean_one(tmp_path, encoding):
    (tmp_path / "c.yaml").write_text("inboxes: [boîte]\r\nwatch:\r\n  scan_s: 3\r\n", encoding)
    config = load_config(tmp_path / "c.yaml")
    assert (config.inboxes, config.watch.scan_s) == ([tmp_path / "boîte"], 3)
    assert config.watch.quiet_s == load_config().watch.quiet_s


def test_given_paths_start_from_the_working_folder(tmp_path):
    (tmp_path / "c.yaml").touch()
    config = load_config(tmp_path / "c.yaml", state_dir=Path("here"))
    assert (config.state_dir, config.inboxes) == (Path.cwd() / "here", [Path.cwd() / "inbox"])


def test_a_changed_model_file_stops_the_engine(tmp_path):
    shutil.copytree(ROOT / "models", tmp_path / "models")
    with (tmp_path / "models" / "ssl_head.safetensors").open("ab") as file:
        file.write(b" ")
    with pytest.raises(ModelError, match="hash on its card"):
        Engine(load_config(models_dir=tmp_path / "models"))
