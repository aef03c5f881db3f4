"""Every study, by the name that the command line and the tests use."""

from simulations import blend, coverage, findings, gates, verdicts

STUDIES = coverage.STUDIES | verdicts.STUDIES | gates.STUDIES | findings.STUDIES
STUDIES |= blend.STUDIES
