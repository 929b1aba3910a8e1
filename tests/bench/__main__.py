"""Compares memtrack with heaptrack and memray, interleaved in one run, and prints tables in Markdown."""

import argparse
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median

from support import BUILD, LIBRARY
from workloads import EXPRESS, MORE_WORKLOADS, PYTHON_OBJECTS, SERVER, WORKLOADS, Workload

from .attach import measure_attach, measure_servers
from .bounded import measure_bounded
from .measure import MODES, Measurement, adopt_orphans, count_instructions, measure, measure_together
from .memory import SOAK_MINUTES, soak, with_functions, with_live_blocks
from .pages import measure_pages
from .retainers import measure_lost, measure_scans

MB = 1e6
CHURN_ALLOCATIONS = 3_200_000
PROCESSES = 500
LARGE_SITE_BYTES = 200e6


def churn(threads: int, allocations: int) -> Workload:
    return Workload(
        f"churn {threads} x {allocations // threads}",
        [],
        [f"{BUILD}/bench/churn", str(threads), str(allocations)],
    )


CHURNS = [churn(1, CHURN_ALLOCATIONS), churn(64, CHURN_ALLOCATIONS)]
LONG_CHURN = churn(1, 10 * CHURN_ALLOCATIONS)
TREE = Workload("processes", ["sh"], ["-c", f"for i in $(seq {PROCESSES}); do /bin/ls / >/dev/null; done"])


class Results:
    def __init__(self) -> None:
        self.runs: dict[tuple[str, str], list[Measurement]] = defaultdict(list)

    def take(self, workload: Workload, tools: list[str], rounds: int, slow_rounds: int) -> None:
        for number in range(rounds):
            print(f"{workload.name}: round {number + 1} of {rounds}", file=sys.stderr)
            for tool in tools[:: -1 if number % 2 else 1]:
                if number < {"alone": rounds, "memtrack": rounds, "sample": rounds, "memray": 1}.get(
                    tool, slow_rounds
                ):
                    report = tool in ("memtrack", "heaptrack") and number < slow_rounds
                    details = tool in ("memtrack", "sample") and number == 0
                    self.runs[workload.name, tool].append(measure(workload, tool, report, details))

    def take_evenly(self, workload: Workload, tools: list[str], rounds: int, report: bool = False) -> None:
        for number in range(rounds):
            print(f"{workload.name}: round {number + 1} of {rounds}", file=sys.stderr)
            for tool in tools[:: -1 if number % 2 else 1]:
                self.runs[workload.name, tool].append(measure(workload, tool, report, False))

    def take_together(self, workload: Workload, tools: list[str], rounds: int) -> None:
        for number in range(rounds):
            print(f"{workload.name}: round {number + 1} of {rounds}", file=sys.stderr)
            for tool, run in zip(tools, measure_together(workload, tools)):
                self.runs[workload.name, tool].append(run)

    def ratio(self, workload: Workload, tool: str, base: str, figure: str) -> float:
        """The median over the rounds, so that the machine's slow drift cancels."""
        pairs = zip(self.runs[workload.name, tool], self.runs[workload.name, base])
        return float(median(getattr(run, figure) / getattr(other, figure) for run, other in pairs))

    def has(self, workload: Workload, tool: str) -> bool:
        return bool(self.runs[workload.name, tool])

    def first(self, workload: Workload, tool: str = "memtrack") -> Measurement:
        return self.runs[workload.name, tool][0]

    def of(self, workload: Workload, tool: str, figure: str) -> float:
        return float(median(filter(None, (getattr(run, figure) for run in self.runs[workload.name, tool]))))

    def added(self, workload: Workload, tool: str, figure: str = "wall") -> float:
        return self.of(workload, tool, figure) - self.of(workload, "alone", figure)

    def least_added(self, workload: Workload, tool: str) -> float:
        """Noise only adds time, so the fastest runs show a small cost better than the medians do."""
        fastest = [min(run.wall for run in self.runs[workload.name, name]) for name in (tool, "alone")]
        return fastest[0] / fastest[1] - 1

    def to_flamegraph(self, workload: Workload, tool: str) -> float:
        return self.of(workload, tool, "wall") + self.of(workload, tool, "report_wall")


def table(title: str, header: list[str], rows: list[list[object]], means: tuple[int, ...] = ()) -> None:
    if means:
        # Noise can make an added time negative. It then counts as a hundredth of the peer's.
        columns = [[max(cell, 0.01) for cell in column if isinstance(cell, float)] for column in zip(*rows)]
        cells = [geometric_mean(column) if i in means and column else "" for i, column in enumerate(columns)]
        rows = [*rows, ["geometric mean", *cells[1:]]]
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row), "|")


def print_comparison(r: Results, workloads: list[Workload]) -> None:
    def wall(w: Workload, tool: str) -> object:
        return r.of(w, tool, "wall") if r.has(w, tool) else ""

    def share(w: Workload, peer: str) -> object:
        return r.added(w, "memtrack") / r.added(w, peer) if r.has(w, peer) else ""

    tools, peers = ["bare", "alone", "memtrack", "heaptrack", "memray"], ["heaptrack", "memray"]
    header = ["Workload", "Allocations", *tools, "added / heaptrack's", "added / memray's"]
    rows = [
        [w.name, f"{r.first(w).allocations:,}", *(wall(w, t) for t in tools), *(share(w, p) for p in peers)]
        for w in workloads
    ]
    table("Wall seconds", header, rows, (7, 8))

    rows = []
    for w in workloads:
        cpu = [r.of(w, tool, "cpu") for tool in ("memtrack", "heaptrack")]
        whole = [r.to_flamegraph(w, tool) for tool in ("memtrack", "heaptrack")]
        rows.append([w.name, *cpu, cpu[0] / cpu[1], *whole, whole[0] / whole[1]])
    header = ["Workload", "CPU", "heaptrack's", "ratio", "To a flamegraph", "heaptrack's", "ratio"]
    table("CPU seconds, and wall seconds to a flamegraph", header, rows, (3, 6))

    header = [
        "Workload",
        "runs/",
        "heaptrack's",
        "ratio",
        "With modules",
        "Added RSS",
        "Symbolizer",
        "heaptrack_print",
    ]
    rows = []
    for w in workloads:
        sizes = [r.of(w, tool, "run_bytes") / MB for tool in ("memtrack", "heaptrack")]
        more = [r.of(w, "memtrack", "profile_bytes") / MB, r.added(w, "memtrack", "rss") / MB]
        readers = [round(r.of(w, tool, "report_rss") / MB) for tool in ("memtrack", "heaptrack")]
        rows.append([w.name, *sizes, sizes[0] / sizes[1], *more, *readers])
    table("Sizes and peak memory, in MB", header, rows, (3,))


def print_modes(r: Results, workloads: list[Workload]) -> None:
    rows: list[list[object]] = []
    for w in workloads:
        exact, estimate = r.first(w).allocated_by_site, r.first(w, "sample").allocated_by_site
        errors = [abs(estimate[site] / size - 1) for site, size in exact.items() if size > LARGE_SITE_BYTES]
        added = [f"{r.least_added(w, mode):+.1%}" if r.has(w, mode) else "" for mode in MODES]
        rows.append([w.name, *added, f"{max(errors):.1%} (of {len(errors)})" if errors else "none so large"])
    table(
        "Added wall time in each mode, fastest run against fastest run",
        ["Workload", *MODES, "Worst sampled site over 200 MB"],
        rows,
    )


def print_scaling(r: Results) -> None:
    rows: list[list[object]] = [
        [
            w.name,
            *(
                round(r.added(w, tool, "cpu") / r.first(w).allocations * 1e9) if r.has(w, tool) else ""
                for tool in ("memtrack", "heaptrack")
            ),
            r.added(w, "memtrack", "rss") / MB,
            r.of(w, "memtrack", "report_wall"),
            r.of(w, "memtrack", "report_rss") / MB,
        ]
        for w in [*CHURNS, LONG_CHURN]
    ]
    header = [
        "Threads x allocations",
        "Added CPU ns / allocation",
        "heaptrack's",
        "Added RSS, MB",
        "Symbolizer, s",
        "Symbolizer, MB",
    ]
    table("Threads and length", header, rows)
    added = [r.added(TREE, "memtrack", figure) / PROCESSES * 1e3 for figure in ("wall", "cpu")]
    table(
        "Short processes",
        ["Processes", "Added wall ms for each", "Added CPU ms for each"],
        [[PROCESSES, *added]],
    )


def added_cpu(workload: Workload, tool: str, base: str, rounds: int) -> str:
    r = Results()
    r.take_together(workload, [tool, base], rounds)
    return f"{r.ratio(workload, tool, base, 'cpu') - 1:+.1%}"


def compare_js_objects(rounds: int) -> None:
    rows: list[list[object]] = [
        [w.name, added_cpu(w, "memtrack", "no objects", rounds), added_cpu(w, "heap-prof", "bare", rounds)]
        for w in [*(w for w in WORKLOADS if w.runtime == "node"), SERVER]
    ]
    table("Sampling JS objects", ["Workload", "Objects add", "--heap-prof adds to Node alone"], rows)


def compare_python_objects(rounds: int) -> None:
    rows: list[list[object]] = [
        [
            w.name,
            *(added_cpu(w, "memtrack", base, rounds) for base in ("no objects", "bare")),
            *(added_cpu(w, peer, "bare", 1) for peer in ("memray objects", "tracemalloc")),
        ]
        for w in PYTHON_OBJECTS
    ]
    header = ["Workload", "Objects add", "memtrack adds to Python alone", "memray adds", "tracemalloc adds"]
    table("Sampling Python objects", header, rows)


def print_instructions(rounds: int) -> None:
    rows: list[list[object]] = []
    for w in (w for w in WORKLOADS + MORE_WORKLOADS if w.runtime == "native"):
        alone, sampled = (count_instructions(w, tool) for tool in ("alone", "sample"))
        rows.append([w.name, alone / 1e9, f"{sampled / alone - 1:+.2%}"])
    table("Instructions", ["Workload", "Billions, alone", "MEMTRACK_SAMPLE=512k adds"], rows)
    added = [added_cpu(EXPRESS, "sample", base, rounds) for base in ("alone", "bare")]
    table(
        "CPU time with MEMTRACK_SAMPLE=512k",
        ["Workload", "Over alone", "Over bare"],
        [[EXPRESS.name, *added]],
    )


def print_memory(rows: dict[str, tuple[int, int, int]]) -> None:
    header = ["Run", "Collector", "Symbolizer", "runs/"]
    table(
        "Peak memory and disk, in MB",
        header,
        [[name, *(size / MB for size in sizes)] for name, sizes in rows.items()],
    )


def print_pages(rounds: int) -> None:
    shares, added = zip(*(measure_pages() for _ in range(rounds)))
    header = ["Program", "The collector's share of a core", "Added to the program's time"]
    table("Sampling pages", header, [["steady, 4 GiB", f"{median(shares):.1%}", f"{median(added):+.1%}"]])


def print_retainers() -> None:
    header = [
        "Heap",
        "Pause, s",
        "Scan, s",
        "Program, extra MB",
        "Scanner, MB",
        "Peer",
        "Pause over the peer's",
    ]
    table("A scan of a running program", header, measure_scans())
    table("Lost blocks", ["Program", "memtrack, s", "memcheck, s", "Ratio"], measure_lost(), (3,))


def compare_builds(other: Path, workloads: list[Workload], rounds: int) -> None:
    r, library, rows = Results(), str(other.resolve() / LIBRARY.name), []
    for w in workloads:
        r.take_evenly(w, ["memtrack", library], rounds, report=True)
        rows.append([w.name, *(r.ratio(w, "memtrack", library, f) for f in ("wall", "cpu", "report_wall"))])
    table(
        f"This build's time over that of {other}", ["Workload", "Wall", "CPU", "Symbolizer"], rows, (1, 2, 3)
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    names = [w.name for w in WORKLOADS + MORE_WORKLOADS] + [
        "scaling",
        "instructions",
        "js-objects",
        "python-objects",
        "pages",
        "retainers",
        "attach",
        "memory",
    ]
    parser.add_argument("--only", nargs="+", choices=[*names, "soak", "bounded"], default=names)
    parser.add_argument(
        "--rounds", type=int, default=5, help="of the program alone, under memtrack, and sampled"
    )
    parser.add_argument(
        "--slow-rounds", type=int, default=3, help="of the peers, the reports and the other modes"
    )
    parser.add_argument(
        "--default-mode-only", action="store_true", help="leave out fp, none, capped and memray"
    )
    parser.add_argument("--against", type=Path, metavar="BUILD", help="compare only with another build")
    options = parser.parse_args()
    rounds = max(options.rounds, options.slow_rounds), options.slow_rounds

    adopt_orphans()
    results = Results()
    workloads = [w for w in WORKLOADS + MORE_WORKLOADS if w.name in options.only]
    if options.against:
        compare_builds(
            options.against, workloads + (CHURNS if "scaling" in options.only else []), options.rounds
        )
        return
    for w in workloads:
        tools = ["alone", *(list(MODES)[:2] if options.default_mode_only else MODES), "heaptrack"]
        results.take(
            w,
            tools
            + {"python": [] if options.default_mode_only else ["memray"], "node": ["bare"]}.get(
                w.runtime, []
            ),
            *rounds,
        )
    if workloads:
        print_comparison(results, workloads)
        print_modes(results, workloads)
    if "scaling" in options.only:
        for w in [*CHURNS, LONG_CHURN, TREE]:
            results.take(
                w, ["alone", "memtrack"] + (["heaptrack"] if w in CHURNS else []), rounds[1], rounds[1]
            )
        print_scaling(results)
    if "instructions" in options.only:
        print_instructions(options.slow_rounds)
    if "js-objects" in options.only:
        compare_js_objects(options.rounds)
    if "python-objects" in options.only:
        compare_python_objects(options.rounds)
    if "pages" in options.only:
        print_pages(options.slow_rounds)
    if "retainers" in options.only:
        print_retainers()
    if "attach" in options.only:
        heads = [
            "Language",
            "Pause at 10 MB, ms",
            "Pause at 100 MB, ms",
            "Time after detaching, over never attached",
        ]
        table("Attaching", heads, measure_attach())
        heads = ["Server", "Slowest answer, ms", "In the worst round, ms", "Without memtrack, ms"]
        table("Attaching to servers under load", heads, measure_servers())
    if "memory" in options.only:
        print_memory(
            {f"{count:,} live blocks": with_live_blocks(count) for count in (1_000_000, 10_000_000)}
            | {f"{count:,} functions, sampled": with_functions(count) for count in (200_000, 2_000_000)}
        )
    if "bounded" in options.only:
        heads = [
            "Minutes",
            "Most disk so far, MB",
            "Collector, MB",
            "Report, s",
            "Events lost",
            "First block",
        ]
        table("A run with a limit of 20 MB", heads, measure_bounded())
    if "soak" in options.only:
        print_memory({f"express after {minutes} minutes": row for minutes, row in zip(SOAK_MINUTES, soak())})


main()
