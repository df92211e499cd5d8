"""Content-defined splitting of a document stream into shards."""

from collections.abc import Iterable, Iterator
from zlib import crc32

from relmine.data.records import Document
from relmine.storage.hashing import hash_values

_SHARD_CHARACTERS = 1 << 20


def split_into_shards(
    documents: Iterable[Document], characters: int = 0
) -> Iterator[list[Document]]:
    """Yield shards of about `characters` characters.

    The boundaries depend on the content, so inserting a document moves few of them.
    """
    shard, shard_size, min_size = [], 0, (characters or _SHARD_CHARACTERS) // 2
    for document in documents:
        shard.append(document)
        shard_size += (document_size := len(document.text) + 100)
        if shard_size >= 4 * min_size or (
            shard_size > min_size and crc32(document.text[:200].encode()) % min_size < document_size
        ):
            yield shard
            shard, shard_size = [], 0
    if shard:
        yield shard


def hash_documents(documents: list[Document]) -> str:
    texts = "".join(document.text for document in documents).encode()
    return hash_values(
        texts, [(document.id, len(document.text), *document[2:]) for document in documents]
    )
