"""Every study, by the name that the command line and the tests use."""

from simulations import coverage, gates, verdicts

STUDIES = coverage.STUDIES | verdicts.STUDIES | gates.STUDIES
