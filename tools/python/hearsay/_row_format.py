"""The form in which a model gets its rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hearsay._nodes import Vector

Rows = tuple[Vector, Vector]  # the features and the labels, as two tables in the run's precision
ReadRows = Callable[[int, int], Rows]  # from the first row up to the end


class Field(NamedTuple):
    """One array in each row."""

    name: str  # empty if the model takes it by position
    axes: tuple[int, ...]
    type: str  # "real", "integer" or "boolean"

    def take(self, table: Vector) -> Vector:
        values = np.ascontiguousarray(table).reshape(-1, *self.axes)
        return values if self.type == "real" else values.astype(np.int64 if self.type == "integer" else bool)


def row_shape(image: tuple[int, ...]) -> tuple[int, ...]:
    """(channels, height, width) if the rows are images, and otherwise (features,)."""
    return image if image[0] > 1 or image[1] > 1 else (math.prod(image),)


@dataclass
class RowFormat:
    inputs: list[Field]
    label: Field
    classes: int  # 0 in a regression
    may_be_tokens: bool  # the features are a plain array of integers
    sample: Rows  # two rows, with which to try the model

    @classmethod
    def of(
        cls,
        image: tuple[int, ...],
        classes: int,
        inputs: Sequence[tuple[str, tuple[int, ...], str]],
        label: tuple[str, tuple[int, ...], str],
        has_integers: bool,
        sample: Rows,
    ) -> "RowFormat":
        own_label = Field(*label)
        if classes == 0:
            own_label = own_label._replace(type="real")
        elif not inputs and not own_label.axes:
            own_label = own_label._replace(type="integer")
        own_inputs = [Field(*each) for each in inputs] or [Field("", row_shape(image), "real")]
        return cls(own_inputs, own_label, classes, has_integers, sample)

    def split(self, features: Vector) -> list[Vector]:
        ends = np.cumsum([math.prod(field.axes) for field in self.inputs[:-1]], dtype=int)
        tables = np.split(features, ends, axis=1) if len(ends) > 0 else [features]
        return [field.take(table) for field, table in zip(self.inputs, tables, strict=True)]
