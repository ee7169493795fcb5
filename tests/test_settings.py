import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearsay_engine import Config, Engine, load_config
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
        ("workers: 1\ndevice: cpu\nworkers: 2", ["`workers` is given twice", "lines 1 and 3"]),
        ("watch:\n  scan_s: 1\n  'scan_s': 2", ["`scan_s` is given twice", "lines 2 and 3"]),
        ("inboxes: [~nobody_here/in]", ["`inboxes.0`", "~nobody_here is no user's home"]),
        ('state_dir: "a\\0b"', ["`state_dir`", "NUL"]),
        ("\nwatch: {ignore: [2026-02-30]}", ["`2026-02-30` on line 2", "quotes"]),
        ("watch: {ignore: [2026-02-28]}", ["`watch.ignore.0`", "quotes"]),
        ("inboxes: [2026]", ["`inboxes.0`", "quotes"]),
        ("workers: !!bool maybe", ["`maybe` on line 1"]),
        ("workers: !!timestamp now", ["`now` on line 1"]),
        ("inboxes: &self [*self]", ["`inboxes.0`"]),
        pytest.param(f"inboxes: {'[' * 2000}{']' * 2000}", [" nest"], id="deep"),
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
        ("triage.yaml", "actions:\n  a: {}\n  a: {}", "lines 2 and 3"),
        ("fusion.yaml", "roles: {enf: vote}", "can be evidence"),
        ("fusion.yaml", "blend: mean", "Allowed: best, "),
        ("triage.yml", "", "triage.yaml"),
    ],
)
def test_a_wrong_rule_is_explained(tmp_path, name, text, part):
    (tmp_path / name).write_text(text)
    with pytest.raises(ConfigError) as raised:
        load_rules(tmp_path)
    assert name in str(raised.value)
    assert part in str(raised.value)


def test_a_merged_key_may_be_overridden(tmp_path):
    text = "actions:\n  a: &a {verdicts: [real], copy_to: x}\n  b: {<<: *a, copy_to: y}"
    (tmp_path / "triage.yaml").write_text(text)
    assert load_rules(tmp_path).triage.actions["b"].copy_to == tmp_path / "y"


def test_a_mistyped_address_is_not_repeated_with_its_password(tmp_path):
    (tmp_path / "triage.yaml").write_text("actions: {a: {verdicts: [real], webhook: 'htps://me:s3cret@h/'}}")
    with pytest.raises(ConfigError, match="webhook") as raised:
        load_rules(tmp_path)
    assert "s3cret" not in str(raised.value)


def test_an_unknown_home_given_as_an_option_is_a_config_error():
    with pytest.raises(ConfigError, match="~nobody_here"):
        load_config(inboxes=[Path("~nobody_here/in")])


_WORDS = ["2026-02-30", "25:61:61", "0x_", "0o9", "1e999", ".nan", "~", "~nobody_here", "=", "<<", "*a", "&a"]
_WORDS += [
    "!!int",
    "!!float",
    "!!bool",
    "!!binary",
    "!!set",
    "!!omap",
    "!x",
    "?",
    ":",
    ",",
    "x",
    "1",
    *"[]{}'",
]


@given(st.sampled_from(list(Config.model_fields)), st.lists(st.sampled_from(_WORDS), max_size=4))
def test_any_value_loads_or_is_a_config_error(tmp_path, key, words):
    (tmp_path / "c.yaml").write_text(f"{key}: {' '.join(words)}")
    try:
        assert isinstance(load_config(tmp_path / "c.yaml"), Config)
    except ConfigError as error:
        assert "c.yaml" in str(error)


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
