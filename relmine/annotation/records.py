"""The record of one human label, from the review page, a sheet or a `--labels` table."""

from typing import Literal, NamedTuple

Answer = Literal["accept", "reject", "skip"]


class Annotation[FactType](NamedTuple):
    """One reviewer's answer on one fact."""

    number: int  # the row id in the store, or the line number in a table
    key: str  # the fact's key; "" in a table that has no key column
    answer: Answer
    fact: FactType  # a `Fact` in the store, and the row's cells by role in a table
    reviewer: str  # "" in a table that has no reviewer column
