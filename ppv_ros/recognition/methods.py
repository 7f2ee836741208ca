"""The method that searches a map."""

from __future__ import annotations

from ppv_ros.mapping.atlas import Atlas
from ppv_ros.recognition.recogniser import Recogniser
from ppv_ros.recognition.verdict import Method


def method_for(atlas: Atlas) -> Method:
    if atlas.method == "ppv":
        atlas.index.whole(atlas.keyframes["place"])  # as saved, so that the answers are the same
        return Recogniser(atlas)
    from ppv_ros.retrieval import retriever

    return retriever(atlas)
