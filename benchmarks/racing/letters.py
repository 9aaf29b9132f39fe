"""Races on the OCR data: whole words as chains, and single letters as 26 classes."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

from maxmargin import StructuredSVM
from maxmargin.io import read_ocr
from maxmargin.tasks import Multiclass, Tagging
from racing.track import Missing, Point, Run, apart, compare, peak_megabytes, run_program, typical

C, LABELS, PIXELS = 0.1, 26, 128
HERE = Path(__file__).parent


def split(data, folds):
    """Training and test words, as pixels and label numbers. Fold 1 is one side."""
    words = read_ocr(data / "ocr/letter.data.gz")
    Y = [np.array([ord(letter) - ord("a") for letter in y]) for y in words.Y]
    train = (words.folds == 1) == (folds == 1)
    return [
        ([words.X[i] for i in np.flatnonzero(side)], [Y[i] for i in np.flatnonzero(side)])
        for side in (train, ~train)
    ]


class Referee:
    """P(w) and the test error in plain NumPy, for any solver's w. Letters are chains of one."""

    def __init__(self, train, test):
        self.train, self.test = self._by_length(*train), self._by_length(*test)

    @staticmethod
    def _by_length(X, Y):
        lengths = np.array(list(map(len, Y)))
        groups = [np.flatnonzero(lengths == n) for n in np.unique(lengths)]
        return [(np.array([X[i] for i in g], float), np.array([Y[i] for i in g])) for g in groups]

    @staticmethod
    def _viterbi(scores, pairs):
        best, back = scores[:, 0], []
        for t in range(1, scores.shape[1]):
            ways = best[:, None, :] + pairs.T
            back.append(ways.argmax(axis=2))
            best = np.take_along_axis(ways, back[-1][..., None], 2)[..., 0] + scores[:, t]
        path = [best.argmax(axis=1)]
        for pointers in reversed(back):
            path.append(pointers[np.arange(len(best)), path[-1]])
        return best.max(axis=1), np.array(path[::-1]).T

    def rate(self, seconds, w):
        tokens = w[: PIXELS * LABELS].reshape(PIXELS, LABELS)
        pairs = np.resize(w[PIXELS * LABELS :], (LABELS, LABELS))
        slack = 0.0
        for X, Y in self.train:
            scores, gold = X @ tokens, np.eye(LABELS)[Y]
            slack += self._viterbi(scores + 1 - gold, pairs)[0].sum()
            slack -= (scores * gold).sum() + pairs[Y[:, :-1], Y[:, 1:]].sum()
        wrong = [(self._viterbi(X @ tokens, pairs)[1] != Y).ravel() for X, Y in self.test]
        return Point(seconds, w @ w / 2 + C * slack, np.concatenate(wrong).mean())

    def rate_trace(self, path, most=40):
        """A peer's iterates: some on a log scale, and some evenly over its second half."""
        rows = np.fromfile(path).reshape(-1, 1 + (PIXELS + LABELS) * LABELS)
        kept = np.unique(np.geomspace(1, len(rows), most).astype(int) - 1)
        kept = np.union1d(kept, np.linspace(len(rows) / 2, len(rows) - 1, most).astype(int))
        return [self.rate(row[0], row[1:]) for row in rows[kept]]


def letters_of(words):
    return np.concatenate(words[0]).astype(float), np.concatenate(words[1])


def referee_of_letters(*sides):
    return Referee(*[[column[:, None] for column in letters_of(side)] for side in sides])


def ours(data, folds, chains):
    """Whole fits from arrays to certified model, each cut off after some number of passes."""
    train, test = split(data, folds)
    X, Y = train if chains else letters_of(train)
    X = X if chains else sparse.csr_array(X)
    model = StructuredSVM((Tagging if chains else Multiclass)(bias=False), C=C, tol=1e-5)
    model.set_params(max_iter=2).fit(X, Y)
    fits = []
    for passes in (1, 2, 3, 4, *range(6, 26), 28, 32, 36):
        fits.append((typical(model.set_params(max_iter=passes).fit, X, Y), model.coef_))
    megabytes = peak_megabytes()
    referee = Referee(train, test) if chains else referee_of_letters(train, test)
    bound = model.set_params(max_iter=1000, warm_start=True).fit(X, Y).dual_
    return Run("maxmargin", [referee.rate(*fit) for fit in fits], megabytes), bound


def dlib(data, folds, optimum):
    train, test = split(data, folds)
    with tempfile.TemporaryDirectory() as folder:
        program, words, trace = (Path(folder, name) for name in ("dlib_ocr", "words", "trace"))
        build = [
            "g++",
            "-O3",
            "-march=native",
            "-std=c++17",
            "-DDLIB_USE_BLAS",
            "-DDLIB_USE_LAPACK",
        ]
        build += [HERE / "dlib_ocr.cpp", "-o", program, "-ldlib", "-lopenblas"]
        if not shutil.which("g++") or subprocess.run(build, capture_output=True).returncode:
            raise Missing("dlib. It needs g++, libdlib-dev and libopenblas-dev.")
        with open(words, "w") as out:
            for x, y in zip(*train, strict=True):
                print(len(y), file=out)
                for pixels, label in zip(x, y, strict=True):
                    print(label, np.count_nonzero(pixels), *np.flatnonzero(pixels), file=out)
        epsilon = 1e-3 * optimum / (C * len(train[1]))  # Its tolerance is in mean slack.
        megabytes = run_program(program, words, C, epsilon, trace)
        return Run("dlib", Referee(train, test).rate_trace(trace), megabytes)


def pystruct(data, python):
    if not python:
        raise Missing("pystruct. Give --pystruct a Python 3.6 that has it.")
    train, test = split(data, 1)
    with tempfile.TemporaryDirectory() as folder:
        words, trace = Path(folder, "words.npz"), Path(folder, "trace")
        pixels, labels = letters_of(train)
        np.savez(words, pixels=pixels, labels=labels, lengths=list(map(len, train[1])))
        megabytes = run_program(python, HERE / "pystruct_ocr.py", words, C, 70, trace)
        return Run("pystruct", Referee(train, test).rate_trace(trace), megabytes)


def liblinear(data):
    from sklearn.svm import LinearSVC

    train, test = split(data, 9)
    X, Y = letters_of(train)
    X, fits = sparse.csr_matrix(X), []
    for tol in (2, 1, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02):
        model = LinearSVC(
            C=C, multi_class="crammer_singer", fit_intercept=False, tol=tol, random_state=0
        )
        fits.append((typical(model.fit, X, Y), model.coef_.T.ravel()))
    megabytes, referee = peak_megabytes(), referee_of_letters(train, test)
    return Run("LIBLINEAR", [referee.rate(*fit) for fit in fits], megabytes)


def within(share, optimum):
    return f"to within {share:.1%}", lambda point: point.objective <= (1 + share) * optimum


def race_words(options, folds):
    mine, optimum = apart(ours, options.data, folds, True)
    print(f"  the optimum is at least {optimum:.3f}")
    runs = [mine, apart(dlib, options.data, folds, optimum)]
    compare(mine, runs[-1], *within(1e-3, optimum))
    if folds == 1:
        runs.append(apart(pystruct, options.data, options.pystruct))
        compare(mine, runs[-1], *within(1e-2, optimum))
    return runs, optimum


def race_letters(options):
    (mine, optimum), peer = apart(ours, options.data, 9, False), apart(liblinear, options.data)
    for share in (1e-2, 1e-3):
        compare(mine, peer, *within(share, optimum))
    return [mine, peer], optimum
