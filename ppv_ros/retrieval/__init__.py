"""The papers' other methods: BoW + RANSAC, VLAD, SMK* and ASMK*."""

from ppv_ros.errors import InputError
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.retrieval.searching import Retriever
from ppv_ros.retrieval.tables import check_tables, learn_tables

__all__ = ["learn_tables", "retriever"]


def retriever(atlas: Atlas) -> Retriever:
    """Raises `InputError` if the map's tables are not sound."""
    try:
        check_tables(atlas)
    except InputError as error:
        raise InputError(f"the map is damaged: {error}") from None
    return Retriever(atlas)
