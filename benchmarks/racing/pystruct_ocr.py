"""pystruct's block-coordinate Frank-Wolfe on the OCR chain. It runs under an old Python.

python pystruct_ocr.py WORDS.npz C PASSES TRACE
"""

import sys
import time

import numpy as np
from pystruct.learners import FrankWolfeSSVM
from pystruct.models import ChainCRF

words, C, passes, path = sys.argv[1:]
arrays, trace = np.load(words), []
ends = np.cumsum(arrays["lengths"])[:-1]
X, Y = np.split(arrays["pixels"], ends), np.split(arrays["labels"], ends)


def note(learner, _):
    by_label, pairs = np.split(learner.w, [26 * 128])
    seconds = time.process_time() - start
    trace.append(np.concatenate([[seconds], by_label.reshape(26, 128).T.ravel(), pairs]))


model = ChainCRF(n_states=26, n_features=128, inference_method="max-product")
learner = FrankWolfeSSVM(
    model, C=float(C), max_iter=int(passes), check_dual_every=10**6, logger=note, random_state=0
)
start = time.process_time()
learner.fit(X, Y)
np.array(trace).tofile(path)
