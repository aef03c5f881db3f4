import json
import math

import numpy as np

from mlaudit.cli import main

Y = [0] * 5 + [1] * 5
A = [1, 2, 3, 4, 6, 5, 7, 8, 9, 10]
B = [1, 5, 3, 8, 6, 2, 7, 4, 9, 10]


def draw(rows=400, prevalence=0.3, seed=0, shifts=(1.5, 1.0)):
    """Classes, and a calibrated probability for each shift."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < prevalence).astype(int)
    prior = math.log(prevalence / (1 - prevalence))
    logits = [d * (rng.normal(size=rows) + d * y - d / 2) + prior for d in shifts]
    return y, *(1 / (1 + np.exp(-logit)) for logit in logits)


def codes(audit):
    return [finding.code for finding in audit.findings]


def run_json(capsys, *arguments, status=0):
    assert main([*map(str, arguments), "--json"]) == status, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def assert_same(got, want, path="$"):
    """Equal JSON, with numbers to 1e-12."""
    if isinstance(want, dict):
        assert got.keys() == want.keys(), path
        for key in want:
            assert_same(got[key], want[key], f"{path}.{key}")
    elif isinstance(want, list):
        assert len(got) == len(want), path
        for index, pair in enumerate(zip(got, want, strict=True)):
            assert_same(*pair, f"{path}[{index}]")
    elif isinstance(want, float):
        assert math.isclose(got, want, rel_tol=1e-12, abs_tol=1e-12), (path, got, want)
    else:
        assert got == want, path
