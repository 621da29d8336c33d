"""`bugbot review` with scripted agents that fail at random, in a process that kills itself at a random moment.

python -m support.unruly SEED FAILURE_RATE SECONDS_TO_LIVE [review flags]
"""

import os
import random
import signal
import sys
import threading

from support.cast import Agent, Cast

from bugbot import agents
from bugbot.cli.main import main
from bugbot.drivers.base import Outcome


class Death(Exception):
    pass


class UnrulyDriver:
    """Agents are threads here. Each call may be an agent's last, before or after it takes effect, or be made twice."""

    def __init__(self, seed, rate):
        self.random, self.rate = random.Random(seed), rate

    def run(self, launch):
        def call(name, arguments):
            if self.random.random() < self.rate:
                raise Death
            answer = launch.call(name, arguments)
            if self.random.random() < self.rate:
                raise Death
            return launch.call(name, arguments) if self.random.random() < self.rate and name != "finish" else answer

        try:
            Cast().act(Agent(launch.task, call))
        except Death:
            return self.random.choice([Outcome(), Outcome(failure="529"), Outcome(failure="usage limit", halt=True)])
        return Outcome()

    def close(self):
        pass


if __name__ == "__main__":
    seed, rate, seconds, *flags = sys.argv[1:]
    driver = UnrulyDriver(seed, float(rate))
    agents.open_driver = lambda name, config: driver
    killer = threading.Timer(float(seconds), os.kill, (os.getpid(), signal.SIGKILL))
    killer.daemon = True
    killer.start()
    sys.argv = ["bugbot", "review", "--agent-command", "unused", "--format", "json", *flags]
    main()
