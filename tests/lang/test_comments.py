"""Rewriting a property's comment as a claim. The comments are model-written."""

import pytest

from relmine.lang.en.class_nouns import classify_class_name
from relmine.lang.en.comments import ArgumentNames, rewrite_comment


def rewrite(comment, domain, range_name):
    head, tail = (ArgumentNames([name], classify_class_name(name)) for name in (domain, range_name))
    return rewrite_comment(comment, head, tail)


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        (
            "The organization that a person works for",
            "{tail} is the organization that {head} works for.",
        ),
        ("The firm a [[Person]] works for, e.g. a bank.", "{tail} is the firm {head} works for."),
        ("A person works for an organization", "{head} works for {tail}."),
        ("Indicates that an organization employs a person.", "{tail} employs {head}."),
        ("The person's employer. It pays a salary.", "{tail} is {head}'s employer."),
        ("Employer of the person (past or present)", "{tail} is the employer of {head}."),
        (
            "The firms that employ this individual.",
            "{tail} is one of the firms that employ {head}.",
        ),
        ("Relates a person to their employer", "{tail} is {head}'s employer."),
        (
            "Links a person to the school where they study.",
            "{tail} is the school where {head} studies.",
        ),
        (
            "This property relates a person to the firm that pays them.",
            "{tail} is the firm that pays {head}.",
        ),
        ("An organization founded by the person.", "{tail} is an organization founded by {head}."),
        (
            "Organizations that the person works for.",
            "{tail} is one of the organizations that {head} works for.",
        ),
        ("Means that the person is hired.", None),
        ("The employer.", None),
        ("The employer of a person is not always known.", None),
        ("The person name in the register.", None),
        ("Relates an organization to its employee.", None),
        ("Relates a person to an organization.", None),
        ("The person who leads the company.", None),
        ("The firm that a person founded before the person retired.", None),
        ("Use this for a person, and not for a team.", None),
        ("The employer of the person {0}", None),
        ("", None),
    ],
)
def test_comment_is_rewritten_or_dropped(comment, expected):
    assert rewrite(comment, "Person", "Organization") == expected


@pytest.mark.parametrize(
    ("comment", "domain", "range_name", "expected"),
    [
        ("Relates a company to its founder", "Company", "Person", "{tail} is {head}'s founder."),
        ("A place is located in another place.", "Place", "Place", "{head} is located in {tail}."),
        ("A place located in another place.", "Place", "Place", None),
        (
            "A city located in the country.",
            "Country",
            "City",
            "{tail} is a city located in {head}.",
        ),
        (
            "The author of a CreativeWork.",
            "CreativeWork",
            "Person",
            "{tail} is the author of {head}.",
        ),
    ],
)
def test_class_names_identify_the_arguments(comment, domain, range_name, expected):
    assert rewrite(comment, domain, range_name) == expected
