import pickle
import string
import tomllib
from collections import Counter
from pathlib import Path

from mlaudit import messages
from mlaudit.core.formulas import METRICS
from mlaudit.messages import InputError, Message, catalog


def placeholders(template):
    return {name for _, name, _, _ in string.Formatter().parse(template) if name is not None}


def test_catalogs_have_the_same_keys_and_placeholders():
    english, chinese = catalog("en"), catalog("zh")
    assert english.keys() == chinese.keys()
    assert [k for k in english if placeholders(english[k]) != placeholders(chinese[k])] == []


def test_no_key_is_defined_in_two_files():
    keys = Counter(
        key
        for file in Path(messages.__file__).with_name("en").glob("*.toml")
        for key, _ in messages._flatten(tomllib.loads(file.read_text(encoding="utf-8")))
    )
    assert [key for key, count in keys.items() if count > 1] == []


def test_every_metric_has_a_name_and_a_meaning():
    wanted = {f"metric.{key}.{part}" for key in METRICS for part in ("name", "meaning")}
    assert wanted <= catalog("en").keys()


def test_an_error_crosses_processes_and_keeps_the_users_text_as_it_is():
    error = InputError("error.language", lang="{x} --y", known=["en", "zh"])
    copy = pickle.loads(pickle.dumps(error))
    assert str(copy) == 'There is no language "{x} --y". The languages are en and zh.'


def test_long_lists_are_cut_short():
    text = Message("error.language", lang="x", known=list(range(100))).render()
    assert text.endswith("10, 11 and 88 more.")
