import pytest

from instil import Graph, InstilError, InstilNotice

TRIPLES = [["007", "near", "NA"], ["NA", "near", "Côte d'Or, Est"]]


def read(tmp_path, content, name="triples.txt"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Graph.read(tmp_path / name).train.to_numpy().tolist()


@pytest.mark.parametrize(
    "content",
    [
        "007\tnear\tNA\nNA\tnear\tCôte d'Or, Est\n",
        "\ufeff007\tnear\tNA\t\r\n\r\nNA \tnear\tCôte d'Or, Est\r\n007\tnear\tNA",
        '# Places\nhead,relation,tail\n007, near, NA\nNA,near,"Côte d\'Or, Est"\n',
        "Source;Target;Type\n007;NA;near\nNA;Côte d'Or, Est;near\n;;\n",
        ',Tail Entity,head_id,:TYPE\n0,NA,007,near\n1,"Côte\xa0d\'Or, Est",NA,near\n',
        '007  near NA\nNA near "Côte d\'Or, Est"\n',
        "007\tnear\tNA\nNA\tnear\tCôte d'Or, Est\n".encode("utf-16"),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == TRIPLES


@pytest.mark.parametrize("line", ["a\tb", "a\t\tc", "a\tb\tc\t0.9", "a b c"])
def test_a_malformed_line_is_named(tmp_path, line):
    with pytest.raises(InstilError, match=r"triples.txt'. Line 3 is not a triple: it has 'a"):
        read(tmp_path, f"x\ty\tz\n\n{line}\nx\ty\tw\n")


@pytest.mark.parametrize("mark", ["\t", "|", " "])
def test_comments_and_names_do_not_choose_the_separator(tmp_path, mark):
    triples = [["ex:a", "ex:near", "ex:b,c,d"], ["ex:e", "ex:in", "ex:a"], ["ex:f", "ex:by", "g"]]
    lines = ["# head, relation, tail", *map(mark.join, triples)]
    assert read(tmp_path, "\n".join(lines)) == triples


def test_pairs_are_not_split_at_the_spaces_in_their_names(tmp_path):
    with pytest.raises(InstilError, match="Line 1 is not a triple"):
        read(tmp_path, "Ann Lee,Bo Ray\nCy Orr,Di Fox\n")


def test_a_header_that_lacks_the_relation_is_refused(tmp_path):
    with pytest.raises(InstilError, match="looks like a header"):
        read(tmp_path, "Source,Target,Weight\nann,bo,1\n")


def test_rdf(tmp_path):
    turtle = '@prefix : <http://example.org/> . :a :near :b, [ :near :a ] ; :name "A" .'
    with pytest.warns(InstilNotice, match="end in a literal"):
        triples = read(tmp_path, turtle, "graph.ttl")
    a, near, b = (f"http://example.org/{name}" for name in ("a", "near", "b"))
    assert sorted(triples) == [["_:b0", near, a], [a, near, "_:b0"], [a, near, b]]
    with pytest.raises(InstilError, match="not valid RDF"):
        read(tmp_path, "<a> <b>", "broken.ttl")


def test_a_first_line_that_may_be_a_header_is_settled_by_an_option(tmp_path):
    with pytest.raises(InstilError, match=r"--skip-rows 1.*--skip-rows 0"):
        read(tmp_path, "person,link,place\nann,in,rome\nbo,in,rome\n")
    heads = [Graph.read(tmp_path / "triples.txt", skip_rows=n).train["head"] for n in (0, 1)]
    assert [*map(list, heads)] == [["person", "ann", "bo"], ["ann", "bo"]]


def test_options_read_past_a_title_and_among_other_columns(tmp_path):
    (tmp_path / "g.tsv").write_text("Report\n\n1\tann\trome\tin\n2\tbo\trome\tin\n")
    graph = Graph.read(tmp_path / "g.tsv", skip_rows=1, columns=[2, 4, 3])
    assert graph.train.to_numpy().tolist() == [["ann", "in", "rome"], ["bo", "in", "rome"]]


def test_width_and_invisible_marks_do_not_change_a_name(tmp_path):
    text = "\uff41\tr\t10²\n\u200ba\tr\t102\n"
    assert read(tmp_path, text) == [["a", "r", "10²"], ["a", "r", "102"]]


def test_triples_that_may_be_marked_false_are_not_read_as_true(tmp_path):
    with pytest.raises(InstilError, match=r"'holds' may mark.*--columns 2,3,4"):
        read(tmp_path, "holds,head,relation,tail\n1,ann,in,rome\n0,bo,in,rome\n")
    assert len(Graph.read(tmp_path / "triples.txt", columns=[2, 3, 4]).train) == 2
