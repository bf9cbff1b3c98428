"""Every public name has a complete numpydoc docstring, and real types in its signature.

The public members of a class are those in the "Has" column of docs/reference.md.
"""

import inspect
import re
from pathlib import Path
from typing import Any, ForwardRef, get_args, get_origin

import numpy as np
import pandas as pd
import pytest
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

import instil

REFERENCE = Path(__file__).parent.parent / "docs/reference.md"


def reference_rows():
    """The names and the members in each row of the table of Python names."""
    table = REFERENCE.read_text(encoding="utf-8").partition("| Name | Is | Has |")[2]
    for row in re.findall(r"^\| (`.*)\|$", table, re.M):
        names, *_, members = row.split("|")
        yield re.findall(r"`(\w+)`", names), re.findall(r"`(\w+)`", members)


def public_members():
    """(class, member) pairs. A method in a shared row may belong to only some of its classes."""
    for names, members in reference_rows():
        classes = [name for name in names if inspect.isclass(getattr(instil, name))]
        for member in members:
            owners = [name for name in classes if hasattr(getattr(instil, name), member)]
            yield from ((name, member) for name in owners or classes)


def find(path):
    owner, _, member = path.partition(".")
    return getattr(getattr(instil, owner), member, None) if member else getattr(instil, owner)


def is_method(path):
    return inspect.isfunction(find(path)) or inspect.ismethod(find(path))


MEMBERS = [f"{name}.{member}" for name, member in public_members()]
METHODS = [p for p in MEMBERS if is_method(p) and find(p).__module__.startswith("instil.")]
ATTRIBUTES = [path for path in MEMBERS if not is_method(path)]
CALLABLES = [*instil.__all__, *METHODS]
CLASSES = [name for name in instil.__all__ if inspect.isclass(find(name))]
ESTIMATORS = [name for name in CLASSES if issubclass(find(name), BaseEstimator)]


def sections(thing):
    """The text under each heading of a docstring, with the summary under ""."""
    summary, *rest = re.split(r"^(\w[\w ]*)\n-{3,}$", inspect.getdoc(thing) or "", flags=re.M)
    parts = {"": summary, **dict(zip(rest[::2], rest[1::2], strict=True))}
    return {heading: text.strip("\n") for heading, text in parts.items()}


def entries(thing, heading):
    """The type and the description of each name in a section. `a, b : int` documents both."""
    found = {}
    text = re.sub(r"\\\n\s*", "", sections(thing).get(heading, ""))
    for line, description in re.findall(r"^(\S.*)((?:\n(?: .*|$))*)", text, re.M):
        names, _, kind = line.partition(" : ")
        for name in names.split(","):
            found[name.strip().lstrip("\\*")] = kind.strip(), description.strip()
    return found


def described(thing, heading):
    return {name for name, parts in entries(thing, heading).items() if all(parts)}


def signature(thing):
    if inspect.isclass(thing) and issubclass(thing, Exception) and "__init__" not in vars(thing):
        return inspect.Signature()  # Python's own exceptions have none to inspect.
    whole = inspect.signature(thing)
    return whole.replace(parameters=[p for p in whole.parameters.values() if p.name != "self"])


def contains_any(annotation):
    """NumPy's own types, such as those that make up ArrayLike, are not looked into."""
    if isinstance(annotation, ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        return bool(re.search(r"\bAny\b", annotation))
    if getattr(get_origin(annotation), "__module__", "").startswith("numpy"):
        return False
    parts = annotation if isinstance(annotation, list) else get_args(annotation)
    return annotation is Any or any(map(contains_any, parts))


def fitted(name):
    """Fitted on a DataFrame with the default method, which sets the most attributes."""
    X, y, theory = instil.load_dataset("iris")
    if name == "EntityFeatures":
        embedding = instil.embed([("kenya", "locatedin", "africa")], dimensions=2, epochs=1)
        return instil.EntityFeatures(embedding).fit(pd.DataFrame({"country": ["kenya"]}))
    if name == "RuleRegressor":
        X, y = pd.DataFrame({"dose": np.arange(40.0)}), 2 * np.arange(40.0)
        theory = "y(Y) :- Y is 2 * dose."
    return find(name)(theory).fit(X, y)


@pytest.mark.parametrize("path", CALLABLES)
def test_it_has_a_summary_and_documents_exactly_its_parameters(path):
    thing = find(path)
    parameters = set(signature(thing).parameters)
    assert sections(thing)[""], "no summary"
    assert parameters - described(thing, "Parameters") == set(), "no type or no description"
    assert set(entries(thing, "Parameters")) - parameters == set(), "no such parameter"


@pytest.mark.parametrize("path", [path for path in CALLABLES if path not in CLASSES])
def test_it_says_what_it_returns(path):
    thing = find(path)
    if signature(thing).return_annotation not in (None, "None"):
        assert sections(thing).get("Returns") or sections(thing).get("Yields")


@pytest.mark.parametrize("name", instil.__all__)
def test_it_has_an_example(name):
    assert ">>> " in sections(find(name)).get("Examples", "")


@pytest.mark.parametrize("path", CALLABLES)
def test_its_signature_has_no_any(path):
    whole = signature(find(path))
    annotations = {name: each.annotation for name, each in whole.parameters.items()}
    annotations["return"] = whole.return_annotation
    assert [name for name, each in annotations.items() if contains_any(each)] == []


@pytest.mark.parametrize("path", ATTRIBUTES)
def test_an_attribute_in_the_reference_is_documented(path):
    name, attribute = path.split(".")
    assert attribute in described(find(name), "Attributes")


@pytest.mark.filterwarnings("ignore::instil.InstilNotice")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_fitted_attributes_are_documented(name):
    estimator = fitted(name)
    names = (each for each in dir(estimator) if each.endswith("_") and not each.startswith("_"))
    learned = {each for each in names if hasattr(estimator, each)}
    assert learned
    assert learned - described(find(name), "Attributes") == set()


def test_the_reference_has_a_row_for_every_name():
    assert sorted(name for names, _ in reference_rows() for name in names) == sorted(instil.__all__)


def test_an_entry_needs_a_type_and_a_description():
    def function():
        """Do nothing.

        Parameters
        ----------
        first, second : int
            Two numbers.

            nested : int
                Part of their description.
        untyped
            A number.
        undescribed : int
        **options : dict
            The rest.
        """

    assert described(function, "Parameters") == {"first", "second", "options"}
    assert {"untyped", "undescribed"} < set(entries(function, "Parameters"))


def test_any_is_found_inside_other_types_but_not_inside_numpys():
    assert all(map(contains_any, [Any, "list[Any]", dict[str, Any] | None, list["Any"]]))
    assert not any(map(contains_any, [ArrayLike | None, NDArray[np.float64], "AnyStr"]))
