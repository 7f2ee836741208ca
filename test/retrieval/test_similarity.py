import numpy as np
import pytest

from ppv_ros.retrieval.encodings import ENCODINGS
from ppv_ros.retrieval.similarity import InvertedFile
from ppv_ros.words.model import default_model

CELLS = 6


def cell_similarity(method, ours, theirs, planes):
    """M of the poster, straight from its definition, for two sets of residuals."""
    if not (len(ours) and len(theirs)):
        return 0
    if method == "bow-ransac":
        return len(ours) * len(theirs)
    if method != "smk":
        ours, theirs = ours.sum(axis=0, keepdims=True), theirs.sum(axis=0, keepdims=True)
    if method == "vlad":
        return (ours @ theirs.T).item() / np.linalg.norm(ours) / np.linalg.norm(theirs)
    agreement = np.sign(ours @ planes) @ np.sign(theirs @ planes).T / planes.shape[1]
    return (np.maximum(agreement, 0) ** 3).sum() / np.sqrt(len(theirs))


@pytest.mark.parametrize("method", ENCODINGS)
def test_the_inverted_file_gives_the_posters_similarity(method):
    rng, encoding = np.random.default_rng(0), ENCODINGS[method]
    vocabulary = default_model("fast").vocabulary
    centres, weights = rng.normal(size=(CELLS, 64)), rng.uniform(0.5, 2, CELLS).astype(np.float32)
    scene = rng.normal(size=(12, 64))
    cells = np.array([rng.permutation(CELLS) for _ in scene], np.int32)
    query = scene, cells[:, : encoding.assignments]
    mapped = [(scene[:n] + rng.normal(0, 0.3, (n, 64)), cells[:n, :1]) for n in (12, 7, 1)]

    def total(one, other):
        def residuals(image, cell):
            return image[0][(image[1] == cell).any(axis=1)] - centres[cell]

        return sum(
            weights[c]
            * cell_similarity(method, residuals(one, c), residuals(other, c), vocabulary.planes)
            for c in range(CELLS)
        )

    expected = [total(query, m) / np.sqrt(total(query, query) * total(m, m)) for m in mapped]
    file = InvertedFile.of([encoding.encode(*m, centres, vocabulary) for m in mapped], weights)
    found = file.similarities(encoding.encode(*query, centres, vocabulary))
    assert found == pytest.approx(expected, abs=0.003)
