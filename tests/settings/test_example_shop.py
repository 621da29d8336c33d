import subprocess
import sys
from pathlib import Path

import pytest

MAKE = Path(__file__).parents[2] / "examples/shop/make"
PRELUDE = "from shop import orders, refunds, stock\nshelf = stock.Stock({'mug': 9, 'tea': 0})\n"


def run(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my shops")
    for name in ("base", "head"):
        subprocess.run([MAKE, name], cwd=folder, check=True)
    subprocess.run(["git", "checkout", "--quiet", "main"], cwd=folder / "base", check=True)
    return folder / "base", folder / "head"


def test_its_own_tests_pass_on_both_branches(shops):
    for shop, tests in zip(shops, (5, 7), strict=True):
        done = run(shop, sys.executable, "-m", "unittest")
        assert done.returncode == 0 and f"Ran {tests} tests" in done.stderr


@pytest.mark.parametrize(
    "proof",
    [
        "assert orders.place(shelf, {'mug': 4}).charged == 5000",
        "try: orders.place(shelf, {'mug': 1, 'tea': 1})\nexcept stock.OutOfStock: assert shelf.levels['mug'] == 9",
    ],
    ids=["free shipping", "half an order"],
)
def test_regressions(shops, proof):
    base, head = (run(shop, sys.executable, "-c", PRELUDE + proof) for shop in shops)
    assert base.returncode == 0 and "AssertionError" in head.stderr


def test_a_refund_ignores_the_coupon(shops):
    proof = "order = orders.place(shelf, {'mug': 2}, 'WELCOME10')\nprint(refunds.cancel(shelf, order) - order.charged)"
    assert run(shops[1], sys.executable, "-c", PRELUDE + proof).stdout == "250\n"


def test_ruff_finds_the_undefined_name(shops):
    base, head = (run(shop, sys.executable, "-m", "ruff", "check", "--isolated", "--select=F") for shop in shops)
    assert base.returncode == 0 and "F821" in head.stdout


def test_never_writes_into_a_folder_in_use(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert run(tmp_path, MAKE, ".").returncode == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
