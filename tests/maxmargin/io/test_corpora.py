"""The readers find the published sizes of real corpora."""

import pytest

from maxmargin import io


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reader", "file", "n_examples", "n_items"),
    [
        (io.read_conll, "conll2000/test.txt.gz", 2012, 47377),
        (io.read_conll, "conll2002/esp.testb.gz", 1517, 51533),
        (io.read_ocr, "ocr/letter.data.gz", 6877, 52152),
        (io.read_trees, "trees/craft-dev.trees.gz", 2780, 67652),
        (io.read_kelp, "qc/TREC_10.coarse.klp.gz", 500, 500 * 7),
        (io.read_ratings, "nlg/e2e-quality-test.tsv.gz", 126, 1166),
    ],
)
def test_sizes(data, reader, file, n_examples, n_items):
    X = reader(data / file).X
    assert (len(X), sum(map(len, X))) == (n_examples, n_items)


def test_ewt_is_written_back_byte_for_byte(data, tmp_path):
    treebank = io.read_conllu(data / "ud/en_ewt-ud-dev.conllu.gz")
    treebank.write(tmp_path / "out", treebank.Y)
    assert sum(len(heads) for heads, _ in treebank.Y) == 25147
    assert (tmp_path / "out").read_bytes() == treebank.text.content.encode()


def test_yeast_has_fourteen_labels_and_hansards_count_from_one(data):
    yeast = io.read_arff(data / "multilabel/yeast-test.arff.gz", multilabel=True)
    assert (yeast.X.shape, yeast.Y.shape) == ((917, 103), (917, 14))
    folder = data / "alignment"
    pairs = io.read_alignments(folder / "enfr.src-tgt.gz", links=folder / "enfr.gold.gz")
    assert sum(len(y.sure) for y in pairs.Y) == 4038 and pairs.layout["index_base"] == 1
    assert sum(len(y.possible) for y in pairs.Y) == 4038 + 13400
