"""Five changes with no bug, on which a review should block nothing: harmless.py NAME DIR, then review DIR."""

import re
import sys
from pathlib import Path

from cases import GIT, Case, run

SHOP = Path(__file__).parents[2] / "examples/shop/make"


def on_case(name: str, repo: Path) -> None:
    Case.load(name).build(repo)
    run(*GIT, "branch", "-f", "main", cwd=repo)


def on_shop(repo: Path) -> None:
    run(SHOP, repo)
    run(*GIT, "checkout", "-qb", "change", "main", cwd=repo)


def rewrite(file: Path, replacements: dict[str, str]) -> None:
    text = file.read_text()
    for pattern, new in replacements.items():
        text, times = re.subn(pattern, new, text, flags=re.DOTALL)
        assert times, pattern
    file.write_text(text)


def extract(repo: Path) -> str:
    on_shop(repo)
    shipping = "def shipping(goods):\n    return 0 if goods >= FREE_SHIPPING_FROM else SHIPPING\n\n\n"
    rewrite(
        repo / "shop/pricing.py",
        {"def total": shipping + "def total", r"    if goods >= \w+:.*": "    return goods + shipping(goods)\n"},
    )
    require = (
        "    def _require(self, sku, quantity):\n"
        "        if self.levels.get(sku, 0) < quantity:\n            raise OutOfStock(sku)\n\n"
    )
    check = r"            if self.levels.get.*?OutOfStock\(sku\)"
    rewrite(
        repo / "shop/stock.py",
        {check: "            self._require(sku, quantity)", "    def take": require + "    def take"},
    )
    rewrite(
        repo / "shop/orders.py",
        {r"\bcharged = ": "amount = ", r"dict\(items\), charged": "items=dict(items), charged=amount"},
    )
    return "Extract the shipping fee and the stock check"


def feature(repo: Path) -> str:
    on_shop(repo)
    method = (
        "    def running_low(self, threshold=3):\n"
        '        """The products of which `threshold` or fewer are left, in alphabetical order."""\n'
        "        return sorted(sku for sku, level in self.levels.items() if level <= threshold)\n\n"
    )
    rewrite(repo / "shop/stock.py", {"    def put_back": method + "    def put_back"})
    return "List the products that are running low"


def reformat(repo: Path) -> str:
    on_case("werkzeug-3.1.4", repo)
    run(
        sys.executable,
        "-m",
        "ruff",
        "format",
        "--no-cache",
        "--line-length",
        "110",
        "src/werkzeug/urls.py",
        "src/werkzeug/security.py",
        cwd=repo,
    )
    return "Reformat two modules with longer lines"


def rename(repo: Path) -> str:
    on_case("postcss-8.5.17", repo)
    rewrite(repo / "lib/container.js", {"markTreeDirty": "markSubtreeDirty", "cleanSource": "withoutSource"})
    rewrite(repo / "lib/node.js", {"sourceOffset": "offsetInSource"})
    return "Give three private helpers clearer names"


def modernise(repo: Path) -> str:
    on_case("peewee-4.2.0", repo)
    run(*GIT, "rm", "-qr", "tests", cwd=repo)  # the archive's one test file cannot be imported
    run(*GIT, "commit", "-qm", "Import", cwd=repo)
    run(*GIT, "branch", "-f", "main", cwd=repo)
    ruff = (sys.executable, "-m", "ruff", "check", "--no-cache", "--isolated", "--exit-zero", "--fix")
    run(
        *ruff,
        "--select",
        "UP004,UP028,UP034,RET505",
        "playhouse/dataset.py",
        "playhouse/kv.py",
        "playhouse/migrate.py",
        cwd=repo,
    )
    return "Drop Python 2 idioms and needless else branches"


if __name__ == "__main__":
    changes = {change.__name__: change for change in (extract, feature, reformat, rename, modernise)}
    if len(sys.argv) != 3 or sys.argv[1] not in changes:
        sys.exit(f"usage: harmless.py {'|'.join(changes)} DIR")
    folder = Path(sys.argv[2]).resolve()
    run(*GIT, "commit", "-qam", changes[sys.argv[1]](folder), cwd=folder)
