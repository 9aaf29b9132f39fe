"""Sentences read alike however their accents are stored, and despite a stray blank line."""

import unicodedata
from pathlib import Path

import pytest

import maxmargin
from maxmargin import io
from maxmargin.cli.tasks import Options, adapter_of
from structures.text import Notice, Text

pytestmark = pytest.mark.filterwarnings("ignore::structures.text.Notice")

FIXTURES = Path(__file__).parents[2] / "fixtures"
# The models in fixtures/decomposed are of format 1, and were trained on this in NFD.
WORDS = "café A\n\ncafe B\n\nseñor C\n\nsenor D\n\n"


def nfd(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize("name", ["conll", "upos", "crfsuite", "conllu", "trees", "pairs"])
def test_a_file_in_nfd_gives_the_same_examples_and_scores(name, samples, read, run, write):
    sample = samples[name]
    clean = read(sample)[1]
    with pytest.warns(Notice, match="not in Unicode's form NFC"):
        data = read(sample, nfd(sample.text))[1]
    assert (data.X, data.Y, data.layout) == (clean.X, clean.Y, clean.layout)
    data.write("out", [y.sure for y in data.Y] if name == "pairs" else data.Y)
    for gold in ("data", write(sample.text, "clean")):
        assert run("score", sample.task, gold, "out", "--json")[sample.headline] == sample.best


def test_spans_count_the_characters_as_they_were_stored():
    record = '{"text": "Jose\\u0301 ran", "label": [[0, 5, "E\\u0301"], [6, 9, "V"]]}'
    data = io.read_jsonl(Text("data", record))
    assert (data.X, data.Y) == ([[["José"], ["ran"]]], [["B-É", "B-V"]])


def test_tagged_words_are_composed_unless_a_layout_is_older():
    text = Text("data", nfd("José/N ran/V\n"))
    assert io.read_tagged(text).X == [[("José", "N"), ("ran", "V")]]
    assert [[(nfd("José"), "N"), ("ran", "V")]] == io.read_tagged(text, layout={}).X


@pytest.mark.parametrize("trained", [WORDS, nfd(WORDS)])
def test_a_new_model_reads_both_forms_and_writes_the_words_as_given(trained, run, write):
    run("train", "tag", write(trained), "-o", "command", "-C", 10)
    data = io.read_conll("data")
    task = maxmargin.tasks.Tagging(templates="default")
    maxmargin.StructuredSVM(task, C=10).fit(data.X, data.Y).save("python")
    for model in ("command", "python"):
        for word in ("café", nfd("café")):
            assert run("predict", model, write(f"{word}\n")).out == f"{word} A\n"


@pytest.mark.parametrize("name", ["command", "python"])
def test_a_model_of_format_1_keeps_the_decomposed_words_that_it_learnt(name, run, write):
    model = str(FIXTURES / f"decomposed/{name}.model")
    assert run("eval", model, write(nfd(WORDS)), "--json")["accuracy"] == 1


@pytest.mark.parametrize("name", ["dependencies", "spans", "alignment", "tagging-items"])
def test_a_model_from_python_that_knows_no_decomposed_word_has_files_composed(name):
    model = maxmargin.load(FIXTURES / f"format-1/{name}.model")
    assert adapter_of(model, Options()).layout["composed"]


def test_an_older_parser_has_an_empty_layout_and_keeps_its_reading(samples, read, write):
    adapter, _ = read(samples["conllu"])
    adapter.layout = {}
    data = adapter.read(write(nfd(samples["conllu"].text)))
    assert nfd("café") in {form for x in data.X for form in x["form"]}


ROWS = [
    f"{k}\tw{k}\t_\tT{k[0]}\t_\t_\t{head}\tdep\t_\t_"
    for k, head in [("1", 3), ("2-3", "_"), ("2", 3), ("3", 0), ("3.1", "_"), ("4", 3)]
]


@pytest.mark.parametrize("reader", [io.read_conllu, io.read_conll])
@pytest.mark.parametrize("blank", [[""], [" \t", ""]])
@pytest.mark.parametrize("at", range(1, len(ROWS)))
def test_a_blank_line_among_the_words_of_a_treebank_is_passed_over(reader, blank, at, write):
    data = reader(write("\n".join([*ROWS[:at], *blank, *ROWS[at:], "", *ROWS])))
    clean = reader(Text("clean", "\n".join([*ROWS, "", *ROWS])))
    assert len(data) == 2 and (data.X, data.Y) == (clean.X, clean.Y)
    data.write("out", data.Y)
    assert data.read_predictions("out") == clean.Y


def test_a_blank_line_among_other_numbered_rows_is_named():
    with pytest.warns(Notice, match="line 3: this blank line ends a sentence, but the numbers"):
        io.read_conll(Text("data", "1 a X\n2 b Y\n\n3 c X\n4 d Y\n\n1 e X\n2 f Y\n"))


@pytest.mark.parametrize("row", ["{k} w{k} T{t}\n", "{k}\tw{k}\t_\tT{t}\t_\t_\t0\tdep\t_\t_\n"])
def test_tokens_may_be_numbered_through_a_document(row, recwarn):
    text = "".join(row.format(k=k, t=k % 2) + "\n" * (k % 2 == 0) for k in range(1, 9))
    assert len(io.read_conll(Text("data", text))) == 4 and not recwarn
