"""``python -m benchmarks [SUITE]... [--only TEXT]``: print each suite's ratios, worst first.

A suite is a module here with ``cases()``, which yields a title and a function that returns rows.
A case or a suite that fails does not stop the others, but makes the exit status 1.
"""

import argparse
import importlib
import subprocess
import sys
import time
import traceback

from benchmarks import harness

SUITES = (
    "metrics",
    "sweep",
    "statistics",
    "audits",
    "flags",
    "methods",
    "formats",
    "samples",
    "groups",
    "commands",
    "predict",
    "models",
    "default_audit",
    "large",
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


def run_suite(suite, only):
    rows, failed = [], []
    for title, measure in importlib.import_module(f"benchmarks.{suite}").cases():
        if only in title:
            print(f"{suite}: {title}", file=sys.stderr)
            try:
                rows += measure()
            except Exception:
                traceback.print_exc()
                failed.append(title)
    show(suite, rows)
    for title in failed:
        print(f"\nFAILED: {title}")
    return bool(failed)


def run_suites(suites, flags):
    """Each in its own process, since a child's peak memory starts at its parent's."""
    minutes, failed = {}, set()
    for suite in suites:
        start = time.perf_counter()
        if subprocess.call([sys.executable, "-m", "benchmarks", suite, *flags]):
            failed.add(suite)
        minutes[suite] = (time.perf_counter() - start) / 60
    print("\n| Suite | Minutes | |\n|---|--:|---|")
    for suite, spent in (minutes | {"All": sum(minutes.values())}).items():
        print(f"| {suite} | {spent:.1f} | {'FAILED' if suite in failed else ''} |")
    return bool(failed)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--only", default="", help="run the cases whose title has this text")
    parser.add_argument("--cpu", action="store_true", help="use CPU time, as on a busy machine")
    options = parser.parse_args()
    suites = options.suites or SUITES
    if len(suites) > 1:
        return run_suites(suites, [f"--only={options.only}", *["--cpu"] * options.cpu])
    if options.cpu:
        harness.clock = time.process_time
    start = time.perf_counter()
    failed = run_suite(suites[0], options.only)
    print(f"\n{suites[0]} took {time.perf_counter() - start:.0f} s.")
    return failed


if __name__ == "__main__":
    sys.exit(main())
