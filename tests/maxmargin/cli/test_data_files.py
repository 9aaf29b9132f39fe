"""Other tools' files through the command, what it says of them, and what reaches the terminal."""

import json

import pytest
from pytest import approx

from maxmargin import metrics

ESCAPE = "\x1b]0;x\x07\x9b"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "content", "options"),
    [
        ("tag", '{"text": "Oslo sleeps", "label": [[0, 4, "LOC"]]}\n', ""),
        ("tag", "#\tsource\t[date]\n1 Oslo B-LOC O\n2 schläft O O\n", "--labels 3"),
        ("tag", "3 qid:1 1:1\n2 qid:1 4:1\n3 qid:2 1:1\n", ""),
        ("classify", '{"text": "pie", "label": "food"}\n{"text": "go", "label": "game"}\n', ""),
        ("multilabel", "__label__a __label__b x\n__label__b y\n", ""),
        ("classify", "age,class\nNA,a\n3,b\n", "--kinds age=optional"),
    ],
)
def test_a_file_is_learnt_and_score_agrees_with_eval(task, content, options, run, write):
    done = run("train", task, write(content), "-o", "model", "-C", 10, *options.split())
    assert done.err.count("The label") == 1
    measured = run("eval", "model", "data", "--json")
    assert measured.get("f1", measured.get("accuracy")) == 1
    run("predict", "model", "data", "-o", "out")
    assert run("score", task, "data", "out", *options.split(), "--json") == measured


@pytest.mark.parametrize("tags", ["B_PER I_PER O B_LOC", "PER-B PER-I 0 LOC-B", "b-a i-a o b-b"])
def test_the_usual_spellings_of_span_tags_are_known(tags):
    assert metrics.span_scores([tags.split()], [tags.split()])["f1"] == 1
    assert [span[:2] for span in metrics.spans(tags.split())] == [(0, 2), (3, 4)]
    assert metrics.marks_spans(tags.split()) and not metrics.marks_spans(["size_S", "size_M"])


def test_zero_is_outside_and_a_metric_that_is_left_out_is_explained(run, write):
    files = write("a B-PER\nb 0\nc B-LOC\n", "gold"), write("a B-PER\nb 0\nc 0\n", "out")
    assert run("score", "tag", *files, "--json")["f1"] == approx(2 / 3)
    write("a B-PER\nb X\nc B-LOC\n", "gold")
    assert "no F1 of spans, since labels such as 'X'" in run("score", "tag", *files).err


def test_outer_brackets_count_only_as_in_evalb(run, write):
    tree, wrong = "(S (NP (N a)) (VP (V b) (N c)) (. .))", "(S (X (N a) (V b)) (N c) (. .))"
    assert metrics.bracket_scores([f"( {tree})"], [f"(S1 {tree})"])["f1"] == 1
    files = write(f"( {tree})\n(TOP {tree})\n", "gold"), write(f"( {wrong})\n( {tree})\n", "out")
    # Gold has 4 + 3 brackets and the parser 3 + 4, of which 2 + 3 match. X crosses VP.
    figures = {"precision": 5 / 7, "recall": 5 / 7, "f1": 5 / 7, "crossing": 0.5}
    figures |= {"zero_crossing": 0.5, "two_crossing": 1}
    assert run("score", "parse", *files, "--evalb", "--json") == approx(figures)
    with pytest.warns(UserWarning, match="left out.*sentence 2"):
        found = metrics.bracket_scores([tree] * 2, [tree, wrong.replace("(. ", "(N ")], evalb=True)
    assert found["f1"] == 1


def test_a_model_remembers_its_encoding_for_files_that_are_not_utf8(run, write):
    content = "東京 B-LOC\nに O\n"
    run("train", "tag", write(content.encode("euc-jp")), "-o", "model", "--encoding", "euc-jp")
    for encoding in ("euc-jp", "utf-8"):
        done = run("predict", "model", write(content.encode(encoding)))
        assert (done.out, done.err) == ("東京 B-LOC B-LOC\nに O O\n", "")


@pytest.mark.slow
def test_control_characters_never_reach_the_terminal(run, write, monkeypatch):
    data = write(f"a {ESCAPE}\nb O\n", f"data{ESCAPE}")
    lp = f"{ESCAPE}.lp"
    said = [
        run("train", "tag", data, "-o", f"model{ESCAPE}"),
        run("inspect", f"model{ESCAPE}"),
        run("train", "tag", f"absent{ESCAPE}", "-o", "model", code=2),
        run("train", f"--{ESCAPE}", code=2),
        run("lp", f"absent{lp}", code=2),
        run("check", f"absent{lp}", "--against", "chain:2,2", code=2),
    ]
    assert ESCAPE in json.dumps(run("inspect", f"model{ESCAPE}", "--json")).encode().decode(
        "unicode_escape"
    )
    assert ESCAPE in run("predict", f"model{ESCAPE}", data).out  # A pipe gets the data as they are.
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    said.append(run("predict", f"model{ESCAPE}", data))
    for done in said:
        assert "\\x1b" in done.out + done.err and not set("\x1b\x07\x9b") & set(done.out + done.err)


def test_one_training_file_may_number_its_tokens_and_another_not(run, write):
    files = write("a X\nb Y\n", "plain"), write("1 c X\n2 d Y\n\n1 e Z\n2 f Y\n", "numbered")
    run("train", "tag", *files, "-o", "model", "-C", 10)
    assert run("predict", "model", write("e\nf\n")).out == "e Z\nf Y\n"
