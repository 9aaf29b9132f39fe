"""Columns of tokens as corpora and annotation tools write them. The samples are model-written."""

import pytest

from maxmargin import io
from maxmargin.cli.tasks import Options, adapter_for
from structures import FormatError
from structures.text import Notice, Text

pytestmark = pytest.mark.filterwarnings("ignore::structures.text.Notice")

WORDS = [["Mira", "Holm", "left"], ["Oslo", "sleeps"]]
TAGS = [["B-PER", "I-PER", "O"], ["B-LOC", "O"]]
NAMED = {"Mira": "PER[1]", "Holm": "PER[1]", "Oslo": "LOC"}
BRACKETS = {"Mira": "(PER*", "Holm": "*)", "Oslo": "(LOC)"}


def file(row, top="", before="", after="\n"):
    """`row` is a format, or a function, of the sentence s, the position k, the word and its tag."""
    row = row.format if isinstance(row, str) else row
    return top + "".join(
        before.format(s=s)
        + "".join(row(s=s, k=k, w=w, t=t) + "\n" for k, (w, t) in enumerate(zip(*pair), 1))  # noqa: B905
        + after
        for s, pair in enumerate(zip(WORDS, TAGS, strict=True), 1)
    )


def webanno(s, k, w, t):
    return f"{s}-{k}\t{k}-{k + 4}\t{w}\t{NAMED.get(w, '_')}\t"


def ontonotes(s, k, w, t):
    return f"doc  0  {k - 1}  {w}  X  *  -  -  -  -  {BRACKETS.get(w, '*')}  {'*  ' * s}-"


PLUS = "# global.columns = ID FORM UPOS NER MISC\n"
UD = "{k}\t{w}\t_\tX\t_\t_\t0\tdep\t_\t_"
FILES = {
    "metadata": (file("{w} _ _ {t}", before="# id a{s}\tdomain=en\n"), None),
    "numbered": (file("{k} {w} {t}"), None),
    "numbered twice": (file("s{s}\t{k}\t{w}\t{t}"), None),
    "two layers": (file("{k}\t{w}\t{t}\tO", before="#\tsource\t[2001-02-0{s}]\n"), "3"),
    "label first": (file("{t}\t{w}"), "1"),
    "plus": (file("{k}\t{w}\tX\t{t}\t_", PLUS, "# sent_id = {s}\n"), None),
    "plus by name": (file("{k}\t{w}\tX\t{t}\t_", PLUS), "ner"),
    "eleven columns": (file(UD + "\t{t}", before="# text = x\n1-2\tx" + "\t_" * 9 + "\n"), None),
    "in MISC": (file(UD[:-1] + "{t}"), "MISC"),
    "header": (file("{w}\t{t}\tO\t_", "TOKEN\tNE-COARSE\tNE-FINE\tMISC\n", "# a:b = {s}\n"), None),
    "webanno": (
        file(webanno, "#FORMAT=WebAnno TSV 3.3\n#T_SP=a.NE|value\n\n", "#Text=x y\n"),
        None,
    ),
    "ontonotes": (file(ontonotes, "#begin document (doc); part 000\n") + "#end document\n", "11"),
    "documents": (file("{w}\t{t}", before="#begin d{s}\n", after="#end\n\n"), None),
    "named once": (
        file(
            lambda s, k, w, t: f"{f'Sentence: {s}' * (k == 1)},{w},NN,{t}",
            "Sentence #,Word,POS,Tag\n",
            after="",
        ),
        None,
    ),
    "pandas": (file("{s}{k},{s},{w},{t}", ",sentence_id,words,labels\n", after=""), None),
    "tabbed": (file("{s}\t{w}\t{t}", "sent_id\ttoken\tlabel\n", after=""), None),
    "r": (file('"{s}{k}" {s} "{w}" "{t}"', '"sentence" "word" "tag"\n', after=""), None),
    "empty rows": (file("{w};{t}", "word;tag\n", after=";\n"), None),
    "quoted": (file('"{k}"\t"{w}"\t"{t}"', before='"# id {s}"\n'), None),
    "stray blanks": (file("s {s}\t{w}\t{t}\n", "Sentence #\tWord\tTag\n"), None),
    "no header": (file("{s},{w},{t}", after=""), None),
}


def read(content, **options):
    adapter = adapter_for("tag", Options(**options))
    return adapter, adapter.read(Text("data", content))


@pytest.mark.parametrize(("content", "choice"), FILES.values(), ids=FILES.keys())
def test_words_and_labels_are_found_and_predictions_read_back(content, choice, tmp_path):
    adapter, data = read(content, labels=choice)
    assert ([[token[0] for token in x] for x in data.X], data.Y) == (WORDS, TAGS)
    assert data.read_predictions(Text("gold", content)) == TAGS
    adapter.options, other = Options(), [["O", "B-ORG", "O"], ["O", "B-LOC"]]
    again = adapter.read(Text("again", content))
    assert (again.X, again.Y) == (data.X, data.Y)
    adapter.read(Text("new", content), labels=False).write(tmp_path / "out", other)
    assert data.read_predictions(tmp_path / "out") == other


@pytest.mark.parametrize("name", ["numbered", "two layers", "plus", "pandas"])
@pytest.mark.parametrize("row", ["{w}", "{k} {w}", "{w} {t}"])
def test_a_later_file_needs_only_the_words(name, row):
    adapter, data = read(FILES[name][0], labels=FILES[name][1])
    assert adapter.read(Text("new", file(row)), labels=False).X == data.X


def test_a_model_of_the_first_release_keeps_its_columns():
    data = io.read_conll(Text("data", "1 Mira B-PER\n2 left O"), layout={"n_columns": 2})
    assert data.X == [[["1", "Mira"], ["2", "left"]]]


def test_another_column_of_labels_is_named_and_is_no_feature_once_chosen():
    content = "#\tsource\t[date]\n1 Oslo B-LOC O\n2 schläft O O\n"
    with pytest.warns(Notice) as notes:
        assert read(content)[1].Y == [["O", "O"]]
    assert "single label" in str(notes[0].message) and "--labels 3" in str(notes[1].message)
    assert read(content, labels="3")[1].X == [[["Oslo"], ["schläft"]]]
    assert read(FILES["plus"][0], inputs="form,3")[1].X[1] == [["Oslo", "X"], ["sleeps", "X"]]


def test_hashes_and_white_space_are_tokens():
    data = read("#fun HT\n# #\n  O\n\u3000 O\nend O\n\n# #\n5 O\n")[1]
    assert data.X == [[["#fun"], ["#"], [" "], ["\u3000"], ["end"]], [["#"], ["5"]]]
    assert read("1\ta\tO\n2\t \tX\n3\tb\tO\n")[1].X == [[["a"], [" "], ["b"]]]
    assert read('word,tag\n",",O\n ,X\nNA,O\n')[1].X == [[[","], [" "], ["NA"]]]


def test_svm_hmm_has_a_sentence_for_each_qid(plain):
    adapter, data = read("3 qid:1 1:1\n2 qid:1 4:1 # cat\n3 qid:2 1:1\n")
    assert adapter.format == "svmhmm" and data.Y == [["3", "2"], ["3"]]
    assert plain(data.X) == [[[1, 0, 0, 0], [0, 0, 0, 1]], [[1, 0, 0, 0]]]
    assert read("3 qid:1 1:1\n2 qid:1 x\n3 qid:2 1:1\n", skip_bad=True)[1].Y == [["3"]]


def test_a_parser_reads_further_and_fewer_columns_and_clears_stale_deps(tmp_path):
    wide = "1\ta\t_\tX\t_\t_\t2\tdet\t2:det\t_\tB\n2\tb\t_\tX\t_\t_\t0\troot\t0:root\t_\tI\n"
    plus = "# global.columns = ID FORM HEAD DEPREL NE\n1\ta\t2\tdet\tB\n2\tb\t0\troot\tI\n"
    for content in (wide, plus):
        data = adapter_for("depparse", Options()).read(Text("data", content))
        assert data.Y == [([2, 0], ["det", "root"])] and data.X[0]["form"] == ("a", "b")
        data.write(tmp_path / "out", data.Y)
        assert (tmp_path / "out").read_text() == content
        data.write(tmp_path / "out", other := [([0, 1], ["root", "obj"])])
        out = (tmp_path / "out").read_text()
        assert data.read_predictions(tmp_path / "out") == other
        assert ":" not in out and out.endswith("\tI\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("T1\tPER 0 4\tMira\nT2\tLOC 9 13\tOslo\n", "brat's standoff"),
        ("<?xml version='1.0'?>\n<text>\n</text>\n", "XML"),
        ("{'tokens': ['a'], 'tags': ['O']}\n", "json.dumps"),
        ("a/D b/N\nc/N\nd/D e/N f/V\ng/D h/N i/V j/N\n", "word/TAG"),
        ("tokens,tags\n\"['a', 'b']\",\"['O', 'O']\"\n", "to_json"),
        ("<a> Mira </a> <b> left </b>\n", "inline tags"),
    ],
)
def test_a_known_format_that_is_not_read_is_named(content, message):
    with pytest.raises(FormatError, match=message):
        read(content)


def test_skipping_is_not_advised_where_it_would_lose_much():
    with pytest.raises(FormatError) as caught:
        read("a O\nb O\nc O\nd e O\n\n" * 5, format="conll")
    assert "--skip-bad" not in str(caught.value.__notes__)


def test_equal_lines_share_their_strings_but_not_their_lists():
    first, second = io.read_conll(Text("data", "the DT B-NP\ncat NN I-NP\n\n" * 2)).X
    assert first == second == [["the", "DT"], ["cat", "NN"]]
    assert first[0][0] is second[0][0] and first[0] is not second[0]
