"""The agents of `support.cast` as a script for the model server, so that a real CLI carries their tool calls."""

import re

from support.cast import Agent, Cast
from support.model_server import Call
from support.repos import GOOD

ONE_BUG = GOOD.replace("max(low, min(value, high))", "min(value, high)")


class Unanswered(Exception):
    """The cast has made a call that the conversation does not hold yet."""


def role_in(prompt):
    return re.search(r"# You are a (\w+)", prompt)[1]


def next_call(prompt, answers):
    """Play a task from its start with the answers so far. Returns the call that comes next, or None at the end."""
    own = prompt.rpartition("# Your task")[2]
    brief = {
        "role": role_in(prompt),
        "prompt": prompt,
        "angles": re.findall(r"^- \*\*([\w-]+)\*\*", own, re.MULTILINE),
        "findings": re.findall(r"^### (\w+):", own, re.MULTILINE),
    }
    answers = [brief, *answers]

    def call(name, arguments):
        if not answers:
            raise Unanswered(Call(name, arguments))
        return answers.pop(0)

    try:
        Cast().act(Agent("", call))
    except Unanswered as unanswered:
        return unanswered.args[0]
    return None


def cast(conversation):
    """For an agent that a driver started."""
    prompt = f"{conversation.system}\n{conversation.user}"
    return next_call(prompt, [call.result for call in conversation.calls]) or "Done."
