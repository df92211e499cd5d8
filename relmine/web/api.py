"""The JSON API."""

from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from relmine.data.records import Document, Fact
from relmine.extraction.explanation import Explanation
from relmine.web.batching import RequestBatcher
from relmine.web.json_limits import LimitedJsonRoute

MAX_TEXT_COUNT = 10_000
MAX_METADATA_LENGTH = 2000  # characters of an id or title, which each sentence's row repeats
MIN_SCORE_LIMIT = 0.01  # Below it, a response could list every relation of every pair.
MAX_EXPLAINED_LENGTH = 10_000  # characters; an explanation has every pair, so it is much larger

_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    401: {"description": "The token is missing or wrong"},
    413: {"description": "The request is too large"},
    429: {"description": "The request queue is full"},
}


class Text(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: str
    id: str | None = Field(None, description="Each evidence's `doc`. Default: its index, from 0.")
    title: str | None = None

    @field_validator("id", "title")
    @classmethod
    def check_length(cls, value: str | None) -> str | None:
        """`max_length` would also reject a lone surrogate, which extraction replaces."""
        if value and len(value) > MAX_METADATA_LENGTH:
            raise ValueError(f"at most {MAX_METADATA_LENGTH:,} characters are allowed")
        return value


class _RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    precision: float | None = Field(
        None, gt=0, lt=1, description="Use the threshold with this estimated precision."
    )
    min_score: float | None = Field(
        None, ge=MIN_SCORE_LIMIT, le=1, description="Use this threshold. It excludes `precision`."
    )

    @model_validator(mode="before")
    @classmethod
    def check_size(cls, body: object) -> object:
        """Bound the work of validation, which builds an error for each unknown field."""
        if isinstance(body, dict):
            if len(body) > 100:
                raise ValueError(f"the only fields are {', '.join(cls.model_fields)}")
            if isinstance(texts := body.get("texts"), list) and len(texts) > MAX_TEXT_COUNT:
                raise HTTPException(413, f"A request may have {MAX_TEXT_COUNT:,} texts.")
        return body


class Texts(_RequestBody):
    texts: list[str | Text] = Field(fail_fast=True, examples=[["Ada Voss founded Brightloom."]])


class ExplainedText(_RequestBody, Text):
    @field_validator("text")
    @classmethod
    def check_text_length(cls, value: str) -> str:
        if len(value) > MAX_EXPLAINED_LENGTH:
            raise HTTPException(413, f"`text` may have {MAX_EXPLAINED_LENGTH:,} characters.")
        return value


class Facts(BaseModel):
    facts: list[Fact]


class Health(BaseModel):
    status: str = "ok"


def create_router(batcher: RequestBatcher) -> APIRouter:
    router = APIRouter(route_class=LimitedJsonRoute)

    @router.post("/extract", name="extract", responses=_ERROR_RESPONSES)
    async def extract_facts(body: Texts) -> Facts:
        """The facts in the texts, best first, each with its evidence from all of them."""
        texts = [
            item
            if isinstance(item, str)
            else Document(item.id or str(index), item.text, item.title)
            for index, item in enumerate(body.texts)
        ]
        return Facts(facts=await batcher.extract_facts(texts, body.precision, body.min_score))

    @router.post("/explain", name="explain", responses=_ERROR_RESPONSES)
    async def explain_text(body: ExplainedText) -> Explanation:
        """The facts in one text, with each mention and the outcome of each pair."""
        document = Document(body.id or "0", body.text, body.title)
        return await batcher.run_with_model(
            lambda extractor: extractor.explain(
                document, precision=body.precision, min_score=body.min_score
            )
        )

    @router.get("/health", name="health")
    async def get_health() -> Health:
        return Health()

    return router
