"""A quick share of ``make simulate``, which catches a method that has broken outright."""

import pytest

from simulations.harness import run_study
from simulations.studies import STUDIES


@pytest.mark.parametrize("name", STUDIES)
def test_claims_hold_within_simulation_error(name):
    study = STUDIES[name]
    if study.needs:
        pytest.importorskip(study.needs)
    results = run_study(study, share=0.04, every=len(study.settings) // 4 | 1)
    assert results
    assert [found for found in results if found.misses(errors=3.5)] == []
