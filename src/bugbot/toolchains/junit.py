"""JUnit XML, which a custom `test` command may write to $BUGBOT_JUNIT."""

from xml.etree import ElementTree

from bugbot.toolchains.outcomes import Outcome, Status, index
from bugbot.toolchains.tree import Tree, join

JUNIT = "bugbot-junit.xml"


def read_junit(data: bytes, tree: Tree, root: str, default_file: str) -> dict[str, Outcome]:
    try:
        cases = list(ElementTree.fromstring(data).iter("testcase"))
    except (ElementTree.ParseError, ValueError, LookupError):
        return {}
    outcomes = []
    for case in cases:
        faults = [*case.iter("failure"), *case.iter("error")]
        status: Status = "failed" if faults else "skipped" if case.find("skipped") is not None else "passed"
        file = join(root, case.get("file", ""))
        outcomes.append(
            Outcome(
                id=f"{join(root, case.get('classname', ''))}::{case.get('name', '')}",
                file=file if file in tree.files else default_file,
                status=status,
                output="\n".join(f"{fault.get('message', '')}\n{fault.text or ''}".strip() for fault in faults),
            )
        )
    return index(outcomes)
