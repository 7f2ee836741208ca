"""Named columns of flat arrays that grow by appending."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ppv_ros.arrays import Array

Schema = Mapping[str, tuple[Any, tuple[int, ...]]]  # a column's type, and the shape of one row


class Table:
    """Rows never change once written, so a copy shares them and may be read by another thread."""

    def __init__(self, schema: Schema, columns: Mapping[str, Array] | None = None) -> None:
        self._schema = schema
        self._columns = {
            name: np.empty((0, *row), kind) if columns is None else columns[name]
            for name, (kind, row) in schema.items()
        }
        self._length = len(next(iter(self._columns.values())))

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> Array:
        return self._columns[name][: self._length]

    def columns(self) -> dict[str, Array]:
        return {name: self[name] for name in self._columns}

    def is_rectangular(self) -> bool:
        return all(len(column) == self._length for column in self._columns.values())

    def row_bytes(self) -> int:
        return sum(np.dtype(kind).itemsize * math.prod(row) for kind, row in self._schema.values())

    def append(self, rows: int, **values: Any) -> None:
        end = self._length + rows
        for name, column in self._columns.items():
            if end > len(column):
                roomier = np.empty((end * 3 // 2, *column.shape[1:]), column.dtype)
                roomier[: self._length] = self[name]
                self._columns[name] = roomier
            self._columns[name][self._length : end] = values[name]
        self._length = end

    def copy(self, **changes: Array) -> Table:
        return Table(self._schema, {**self.columns(), **changes})

    def rows(self, chosen: Array) -> Table:
        return Table(
            self._schema, {name: column[chosen] for name, column in self.columns().items()}
        )
