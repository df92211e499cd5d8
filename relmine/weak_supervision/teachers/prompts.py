"""The prompt of an instruction model that acts as a teacher."""

ANSWER_WORDS = ("yes", "no")


def format_instruction(text: str, claim: str) -> str:
    """Return a prompt that asks whether `text` states `claim`."""
    return f'{text}\n\nDoes this say that "{claim}"? Answer yes or no.'
