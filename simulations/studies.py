"""Every study, by the name that the command line and the tests use."""

from simulations import (
    blend,
    coverage,
    decisions,
    dependence,
    findings,
    gates,
    groups,
    job_metrics,
    leaks,
    monitoring,
    repeats,
    verdicts,
)

STUDIES = coverage.STUDIES | verdicts.STUDIES | gates.STUDIES | findings.STUDIES
STUDIES |= dependence.STUDIES | decisions.STUDIES | blend.STUDIES | leaks.STUDIES
STUDIES |= monitoring.STUDIES | groups.STUDIES | job_metrics.STUDIES | repeats.STUDIES
