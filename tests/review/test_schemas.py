"""The schemas in state/ describe what bugbot really writes and reads."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import msgspec
import pytest
import yaml
from support.cast import Cast, review

from bugbot.receipts import Receipt
from bugbot.state.model import State

ROOT = Path(__file__).parents[2]
STORED = Path(__file__).with_name("stored")


def schema(name):
    return json.loads((ROOT / "state" / f"{name}.schema.json").read_text())


def test_they_are_up_to_date(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/write-schemas", tmp_path], check=True)
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert written == {path.name: path.read_text() for path in (ROOT / "state").iterdir()}, "run scripts/write-schemas"


def test_real_files_follow_them(buggy):
    report = review(buggy, Cast(), "--fix")
    jsonschema.validate(report, schema("report"))
    jsonschema.validate(json.loads(buggy.run.file.read_text()), schema("state"))
    jsonschema.validate(json.loads(Path(report["receipt"]).read_text()), schema("receipt"))
    for path in (ROOT / "angles").rglob("*.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema("angle"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"exclud": []}, schema("config"))


@pytest.mark.parametrize(("name", "record"), [("state-1.json", State), ("receipt-1.json", Receipt)])
def test_files_of_every_format_still_open_whole(name, record):
    def holds(new, old):
        if isinstance(old, dict):
            return all(key in new and holds(new[key], value) for key, value in old.items())
        return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old

    stored = (STORED / name).read_bytes()
    assert holds(json.loads(msgspec.json.encode(msgspec.json.decode(stored, type=record))), json.loads(stored))
