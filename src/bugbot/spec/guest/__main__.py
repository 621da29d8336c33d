"""Does what order.json asks of model.py, and writes the answer to the file named on the command line."""

import json
import sys
from importlib import import_module
from pathlib import Path

from . import CHECKS, HANDLERS, Refused
from .attacks import demonstrate, shortest
from .machine import Json, Machine, describe


def answer(order: Json) -> Json:
    try:
        model = import_module("model")
        machine = Machine(model, order["transitions"])
        start = model.start()
        machine.states(start)
        list(model.callers(start))
    except (Exception, Refused) as error:
        return {"error": describe(error)}
    show = shortest if order["shrink"] else demonstrate
    result: Json = {
        "endpoints": [name for name, handler in HANDLERS.items() if not handler.is_event],
        "checks": list(CHECKS),
        "traces": [
            machine.run(run["steps"], run.get("readings", {}), run.get("sabotage", "")) for run in order["runs"]
        ],
        "demonstrations": [show(machine, attack) for attack in order["attacks"]],
    }
    if order["search"]:
        from .search import Search

        result["search"] = Search(machine, order["search"]).run()
    return result


Path(sys.argv[1]).write_text(json.dumps(answer(json.loads(Path("order.json").read_text()))))
