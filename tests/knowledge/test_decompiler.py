import pandas as pd
import pytest
from hypothesis import given, settings
from knowledge.random_theories import CLASSES, GAPPY, programs, text_of
from support import bind

from instil.knowledge.analysis.decompiler import Decompiler
from instil.language.syntax import Name

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")


def three_valued(knowledge, table):
    evaluation = knowledge.exact.evaluate(knowledge.schema.values(table))
    return knowledge.exact.truths_of(evaluation, knowledge.class_literals).tolist()


def written_again(text, table, classes=("hit", "miss"), directive=""):
    knowledge = bind(directive + text, table, classes=classes)
    decompiler = Decompiler(knowledge.circuit.nodes, knowledge.schema, {}, classes)
    rules = [
        clause
        for label, literal in knowledge.circuit.classes.items()
        for clause in decompiler.clauses(Name(classes[label]), literal)
    ]
    again = "\n".join(map(str, [*decompiler.definitions(), *rules]))
    expected = three_valued(knowledge, table)
    assert three_valued(bind(directive + again, table, classes=classes), table) == expected, again
    return again


@settings(max_examples=80)
@given(programs())
def test_random_theories_keep_their_truths_and_their_unknowns(program):
    written_again(text_of(program), GAPPY, CLASSES)


TABLE = pd.DataFrame(
    {
        "Age (y)": [10, 40, 70, 55],
        "job": ["miner", "clerk", 'a "b"', "miner"],
        "wish": ["clerk", "clerk", "miner", "pilot"],
        "job_miner": [0, 1, 2, 3],
        "in": [True, False, True, False],
        "flag": [0, 1, 1, 0],
        "start": ["09:30", "22:00:10", None, "00:00"],
        "size": ["1", "2", "10", "2"],
        "joined": pd.to_datetime(["2020-01-01", "2024-03-01", None, "2022-06-30"]),
    }
)


@pytest.mark.parametrize(
    "body",
    [
        "'Age (y)' >= 40, 'job_miner' < 3",
        'job = "a \\"b\\"" ; \\+ \'in\'',
        "job = wish",
        "job \\= wish, \\+ flag",
        "size > 1.5",
        'start >= "22:00:10" ; start + 30 = "10:00"',
        '"23:00" - start < 90 ; min(start, "09:00") < "08:00"',
        'joined >= "2022-06-30"',
        "abs(min('Age (y)', 50) - 45) / 2 < 3, flag + ('Age (y)' > 50) >= 1",
        "limit(job, L), 'Age (y)' > L",
        "\\+ (limit(job, L), 'Age (y)' > L)",
        "(-2) ** flag + sqrt(log(size)) - round(exp(flag) / 2) ^ 2 > floor(size / 3)",
        '2 * flag + 2 * (joined > "2021-01-01") = 3',
    ],
)
def test_every_kind_of_test(body):
    written_again(f"limit(miner, 50). limit(clerk, 67). hit :- {body}.", TABLE)


def test_sequences_come_back_as_patterns():
    table = pd.DataFrame({"dna": ["ACGT", "TCGA", "ANGT", "GGGG"]})
    text = "hit :- @-1 'YG', @2 'T'.\nhit :- 2 of (@-2 'ACG')."
    again = written_again(text, table, directive=":- sequence(dna, -2).")
    assert sorted(again.splitlines()) == ["hit :- 2 of (@-2 'ACG').", "hit :- @-1 'YGT'."]


def test_shared_parts_are_not_written_out_without_end():
    chain = [f"h{n + 1} :- (h{n}, x > {n}) ; (h{n}, y < {n})." for n in range(40)]
    assert len(written_again(" ".join(["h0 :- x > y.", *chain, "hit :- h40."]), GAPPY)) < 20_000
