"""``python -m benchmarks [SUITE]... [--only TEXT]``: print each suite's ratios, worst first.

A suite is a module here with ``cases()``, which yields a title and a function that returns rows.
"""

import argparse
import importlib
import subprocess
import sys

SUITES = (
    "metrics",
    "sweep",
    "statistics",
    "scores",
    "models",
    "default_audit",
    "samples",
    "groups",
    "startup",
    "large",
    "predict",
    "joins",
    "layouts",
)


def show(suite, rows):
    print(f"\n## {suite}\n")
    print("| Work | Time | Peak MiB | Fastest peer | Its time | Speed-up | Target | |")
    print("|---|--:|--:|---|--:|--:|--:|---|")
    for row in sorted(rows, key=lambda row: row.speedup / (row.target or 1)):
        peak = "" if row.peak_mib is None else f"{row.peak_mib:,.0f}"
        target = "" if row.target is None else f"{row.target:.3g}x"
        print(
            f"| {row.work} | {row.seconds * 1e3:,.3f} ms | {peak} | {row.peer} "
            f"| {row.peer_seconds * 1e3:,.3f} ms | {row.speedup:.2f}x | {target} "
            f"| {'MISS' if row.missed else ''} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--only", default="", help="run the cases whose title has this text")
    options = parser.parse_args()
    suites = options.suites or SUITES
    if (
        len(suites) > 1
    ):  # Each in its own process, since a child's peak memory starts at its parent's.
        for suite in suites:
            command = [sys.executable, "-m", "benchmarks", suite, "--only", options.only]
            subprocess.run(command, check=True)
        return
    rows = []
    for title, measure in importlib.import_module(f"benchmarks.{suites[0]}").cases():
        if options.only in title:
            print(f"{suites[0]}: {title}", file=sys.stderr)
            rows += measure()
    show(suites[0], rows)


if __name__ == "__main__":
    main()
