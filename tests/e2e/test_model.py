"""Random scripts across threads and forks: all five metrics equal those of a simple model."""

import random
import signal
import struct
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support import ROOT, compile_program, record
from support.collectors import preload, with_and_without_collector

MALLOC, CALLOC, REALLOC, FREE, THREAD, JOIN, FORK, EXIT, EXIT_NOW, DIE, KILL, REAP = range(12)
ACTORS, SLOTS, SITES, STEPS = 64, 12, 4, 1500
FUNCTIONS = [f"site_{site}" for site in range(SITES)] + ["new_thread"]
TOTALS = {
    "allocations": "allocations",
    "allocated": "allocated_bytes",
    "peak": "peak_bytes",
    "leaked": "leaked_bytes",
    "temporary": "temporary_allocations",
}


@dataclass
class Block:
    function: str
    size: int
    actor: int
    ordinal: int  # among its actor's allocations


@dataclass
class Process:
    actors: list  # the first one leads it
    slots: dict = field(default_factory=dict)  # None for a block that was inherited
    thread_blocks: dict = field(default_factory=dict)
    children: list = field(default_factory=list)


class Model:
    """The metrics of each function."""

    def __init__(self):
        self.metrics = defaultdict(Counter)
        self.live, self.made = Counter(), Counter()

    def allocate(self, actor, function, size):
        self.made[actor] += 1
        self.metrics["allocations"][function] += 1
        self.metrics["allocated"][function] += size
        self.live[function] += size
        if sum(self.live.values()) > sum(self.metrics["peak"].values()):
            self.metrics["peak"] = self.live.copy()
        return Block(function, size, actor, self.made[actor])

    def free(self, actor, block):
        if block:
            self.live[block.function] -= block.size
            if actor == block.actor and self.made[actor] - block.ordinal < 2:
                self.metrics["temporary"][block.function] += 1

    def end(self, process):
        for block in filter(None, [*process.slots.values(), *process.thread_blocks.values()]):
            self.live[block.function] -= block.size
            self.metrics["leaked"][block.function] += block.size


class Script:
    """Makes up steps, and applies each to the model."""

    def __init__(self, seed, thread_bytes):
        self.random, self.thread_bytes = random.Random(seed), thread_bytes
        self.model, self.steps = Model(), []
        root = Process([0])
        self.processes, self.actors = [root], 1
        moves = {self.use_heap: 90, self.start_thread: 3, self.join: 1, self.fork: 2, self.end_child: 2}
        while len(self.steps) < STEPS:
            process = self.random.choice(self.processes)
            actor = self.random.choice(process.actors)
            for move in self.random.choices(list(moves), list(moves.values()), k=self.random.randint(1, 4)):
                move(process, actor)
        while root.children:
            self.end_child(root, 0)
        ending = self.random.choice([EXIT, EXIT_NOW, DIE])
        self.add(self.random.choice(root.actors), ending)
        self.model.end(root)
        self.status = -signal.SIGKILL if ending == DIE else 0

    def add(self, actor, operation, target=0, site=0, size=0):
        self.steps.append((actor, operation, target, site, size))

    def use_heap(self, process, actor):
        slot, site = self.random.randrange(SLOTS), self.random.randrange(SITES)
        size = self.random.randrange(self.random.choice([1, 64, 64, 5000, 300_000]))
        occupied = slot in process.slots
        operation = self.random.choice([FREE, FREE, REALLOC] if occupied else [MALLOC, CALLOC, REALLOC, FREE])
        self.add(actor, operation, slot, site, size)
        self.model.free(actor, process.slots.pop(slot, None))
        if operation != FREE and (size or not occupied):
            process.slots[slot] = self.model.allocate(actor, FUNCTIONS[site], size)

    def new_actor(self, actor, operation):
        if self.actors == ACTORS:
            return None
        self.add(actor, operation, self.actors)
        self.actors += 1
        return self.actors - 1

    def start_thread(self, process, actor):
        if thread := self.new_actor(actor, THREAD):
            process.actors.append(thread)
            process.thread_blocks[thread] = self.model.allocate(actor, "new_thread", self.thread_bytes)

    def join(self, process, actor):
        if others := [thread for thread in process.actors[1:] if thread != actor]:
            thread = self.random.choice(others)
            self.add(actor, JOIN, thread)
            process.actors.remove(thread)
            self.model.free(actor, process.thread_blocks.pop(thread))

    def fork(self, process, actor):
        if leader := self.new_actor(actor, FORK):
            process.children.append(Process([leader], dict.fromkeys(process.slots)))
            self.processes.append(process.children[-1])

    def end_child(self, process, actor):
        """A killed process leaves the peak when it is reaped or the collector sees it gone, whichever is
        first. Reaping it in the very next step makes the two agree.
        """
        if not process.children:
            return
        child = process.children.pop(self.random.randrange(len(process.children)))
        while child.children:
            self.end_child(child, child.actors[0])
        ending = self.random.choice([EXIT, EXIT_NOW, DIE, KILL])
        self.add(actor if ending == KILL else self.random.choice(child.actors), ending, child.actors[0])
        self.add(actor, REAP, child.actors[0])
        self.model.end(child)
        self.processes.remove(child)


def interpret(interpreter, steps, env, status=0):
    packed = b"".join(struct.pack("5I", *step) for step in steps)
    Path("script").write_bytes(struct.pack("2I", 0, len(steps)) + packed)
    return record([interpreter, "script"], env=env, status=status)


@pytest.fixture(scope="module")
def interpreter(tmp_path_factory):
    output = tmp_path_factory.mktemp("model") / "interpreter"
    source = ROOT / "tests/programs/script_interpreter.c"
    return compile_program(source, "-D_GNU_SOURCE", "-pthread", output=output)


@pytest.fixture(scope="module")
def thread_bytes(interpreter):
    """The size of the one block that libc allocates for a thread, which depends on its version."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(interpreter.parent)
        steps = [(0, THREAD, 1, 0, 0), (0, EXIT, 0, 0, 0)]
        totals = interpret(interpreter, steps, preload(False)).json()["totals"]
    assert totals["allocations"] == 1
    return totals["allocated_bytes"]


@with_and_without_collector
@pytest.mark.parametrize("seed", range(8))
def test_metrics_equal_the_model(interpreter, thread_bytes, seed, collector):
    script = Script(f"{seed} {collector}", thread_bytes)
    profile = interpret(interpreter, script.steps, preload(collector), script.status)

    summary, expected = profile.json(), script.model.metrics
    assert (profile.process.stderr, summary["warnings"], summary["quality"]["events_lost"]) == ("", [], 0)
    for metric, key in TOTALS.items():
        stacks = profile.stacks(metric)
        found = {function: stacks.total(function) for function in FUNCTIONS}
        assert found == {function: expected[metric][function] for function in FUNCTIONS}, metric
        assert summary["totals"][key] == sum(expected[metric].values()), metric
