"""``python -m simulations [STUDY]... [--share 0.1]``: print each claim beside its target."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

from simulations.harness import run_study
from simulations.studies import STUDIES


def main():
    parser = argparse.ArgumentParser(prog="python -m simulations")
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--share", type=float, default=1.0, help="of the usual number of runs")
    options = parser.parse_args()
    print("| Claim | Measured | Target | Settings × runs | Worst setting | |")
    print("|---|--:|--:|--:|---|---|")
    missed = False
    with ProcessPoolExecutor() as pool:
        for name in options.studies or STUDIES:
            study = STUDIES[name]
            for found in run_study(study, share=options.share, mapper=pool.map):
                claim = found.claim
                limits = (("≥", claim.least), ("≤", claim.most))
                target = " ".join(f"{sign} {limit}" for sign, limit in limits if limit is not None)
                worst = ", ".join(f"{key} {value}" for key, value in (found.worst or {}).items())
                print(
                    f"| {claim.title} | {found.value:.3f} ± {found.error:.3f} | {target} "
                    f"| {found.settings} × {int(study.runs * options.share):,} | {worst} "
                    f"| {'MISS' if found.misses() else ''} |",
                    flush=True,
                )
                missed |= found.misses()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
