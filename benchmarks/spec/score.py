"""Matches the open findings of `bugbot spec --format json` with the planted flaws.

usage: score.py SPEC REPORT.json

The match is by cited lines and words, so read the titles that it prints. A finding counts for one flaw at most.
"""

import json
import re
import sys
from pathlib import Path

import yaml

FLAWS = yaml.safe_load(Path(__file__).with_name("flaws.yaml").read_text())


def heading_of_each_line(spec):
    headings, current = {}, ""
    for number, line in enumerate(spec.split("\n"), 1):
        headings[number] = current = line.lstrip("# ") if line.startswith("#") else current
    return headings


def strength(flaw, finding, record, headings):
    """None if it does not match. Otherwise higher for a match in the title and on the first line."""
    text = " ".join([finding["title"], record["cause"], finding["input"]])
    cited = [headings[line] in flaw["headings"] for line in record["lines"]]
    if not any(cited) or not all(re.search(words, text, re.IGNORECASE) for words in flaw["words"]):
        return None
    return 2 * cited[0] + sum(bool(re.search(words, finding["title"], re.IGNORECASE)) for words in flaw["words"])


def match(spec, report):
    """The finding for each flaw that has one, by the flaw's name."""
    headings, records = heading_of_each_line(spec), report["work"].get("flaws", {})
    pairs = [
        (score, flaw["name"], finding)
        for flaw in FLAWS
        for finding in report["findings"]
        if finding["status"] == "open"
        if (score := strength(flaw, finding, {"cause": ""} | records[finding["id"]], headings)) is not None
    ]
    found = {}
    for _, name, finding in sorted(pairs, key=lambda pair: -pair[0]):
        if name not in found and finding not in found.values():
            found[name] = finding
    return found


def main(spec_file, report_file):
    report = json.loads(Path(report_file).read_text())
    if report["tasks"] or report["stopped"] or not report["work"].get("model"):
        sys.exit("the run has not finished, so there is nothing to score")
    found = match(Path(spec_file).read_text(), report)
    for flaw in FLAWS:
        finding = found.get(flaw["name"])
        print(f"{flaw['kind']:<11}{flaw['name']:<25}{finding['id'] + ' ' + finding['title'] if finding else '-'}")
    others = [row for row in report["findings"] if row["status"] == "open" and row not in found.values()]
    for finding in others:
        print(f"{'other':<36}{finding['id']} {finding['title']}")
    print(f"{len(found)} of {len(FLAWS)} planted flaws, {len(others)} other findings, verdict {report['verdict']}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
