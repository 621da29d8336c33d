import shutil
from collections import Counter

import pytest

from bugbot.errors import UsageError
from bugbot.settings import angles as angles_module
from bugbot.settings.angles import CATALOG, TRIGGERS, catalog_folder, load_angles, pick_angles


def team_angle(**changes):
    fields = {"id": "tenants", "category": "security", "title": "T", "triggers": "interaction", "attack": "A"}
    return "".join(f"{key}: {value}\n" for key, value in {**fields, "example": "E", **changes}.items()).encode()


def test_the_catalog_has_seven_categories_of_four_and_matches_its_files():
    angles = load_angles({})
    assert list(Counter(angle.category for angle in angles).items()) == [(name, 4) for name in CATALOG]
    assert len({angle.id for angle in angles}) == 28
    files = {path.relative_to(catalog_folder()).as_posix() for path in catalog_folder().rglob("*.yaml")}
    assert files == {f"{angle.category}/{angle.id}.yaml" for angle in angles}


def test_each_trigger_has_three_angles():
    covered = Counter(trigger for angle in load_angles({}) for trigger in set(angle.triggers))
    assert len(TRIGGERS) == 7
    assert all(covered[trigger] >= 3 for trigger in TRIGGERS)


def test_attacks_fit_a_prompt():
    assert [angle.id for angle in load_angles({}) if not 50 <= len(angle.attack.split()) <= 90] == []


def test_a_lost_file_fails_instead_of_shrinking_the_review(tmp_path, monkeypatch):
    copy = shutil.copytree(catalog_folder(), tmp_path / "angles")
    (copy / "security/injection.yaml").unlink()
    monkeypatch.setattr(angles_module, "catalog_folder", lambda: copy)
    with pytest.raises(UsageError, match=r"injection\.yaml"):
        load_angles({})


def test_team_angles_join_their_category_or_start_one():
    files = {
        "angles/a.YML": team_angle(id="ledger", category="money"),
        "angles/web/b.yaml": team_angle(),
        "angles/README.md": b"# Ours",
        "angles/._b.yaml": b"\0",
    }
    ids = [angle.id for angle in load_angles(files)]
    assert (len(ids), ids[ids.index("unbounded-input") + 1], ids[-1]) == (30, "tenants", "ledger")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"id": "injection"}, "b.yaml:1: id: injection is taken by a built-in"),
        ({"id": "first"}, "taken by .bugbot/angles/a.yaml"),
        ({"id": "security"}, "name of a category"),
        ({"category": "first"}, "id of an angle"),
        ({"id": "My Angle"}, "lower-case"),
        ({"triggers": "[boundry]"}, "b.yaml:4: .*did you mean boundary"),
        ({"triggers": "[]"}, "triggers: is empty"),
        ({"attack": ""}, "add a value for attack"),
        ({"atack": "x"}, "did you mean attack"),
    ],
)
def test_bad_team_angles(changes, message):
    with pytest.raises(UsageError, match=message):
        load_angles({"angles/a.yaml": team_angle(id="first"), "angles/b.yaml": team_angle(**changes)})


def test_picking():
    angles = load_angles({})
    picked = pick_angles(angles, ["growth, Security", "injection"])
    assert [angle.id for angle in picked] == [*CATALOG["security"], "growth"]
    assert pick_angles(angles, []) == angles
    with pytest.raises(UsageError, match="did you mean authorisation"):
        pick_angles(angles, ["authorization"])
    with pytest.raises(UsageError, match="unknown angle ''"):
        pick_angles(angles, [""])
