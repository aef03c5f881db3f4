"""Every study, by the name that the command line and the tests use."""

from simulations import coverage, findings, gates, verdicts

STUDIES = coverage.STUDIES | verdicts.STUDIES | gates.STUDIES | findings.STUDIES
