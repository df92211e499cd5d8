"""Model-written rules for Wikidata's relations in Wikipedia's prose. See docs/labelling.md."""

import re

import relmine

PERSON = {"Q5"}
COUNTRY = {"Q3624078", "Q6256", "Q3024240"}
WORK = {"Q11424", "Q5398426", "Q7889", "Q24869", "Q229390", "Q202866"}
TOWN = {
    "Q515",
    "Q1549591",
    "Q1093829",
    "Q1637706",
    "Q3957",
    "Q5119",
    "Q486972",
    "Q747074",
    "Q484170",
}
TOWN |= {"Q42744322", "Q262166", "Q70208", "Q5153359", "Q62049", "Q15127012", "Q532"}
REGION = {"Q35657", "Q11828004", "Q5852411", "Q1221156", "Q12443800", "Q16110", "Q180673", "Q23058"}
REGION |= {"Q47168", "Q13410428", "Q3336843", "Q50337", "Q6465", "Q36784", "Q15089", "Q1615742"}
PLACE = TOWN | REGION
SITE = {
    "Q3918",
    "Q875538",
    "Q902104",
    "Q23002054",
    "Q23002039",
    "Q4022",
    "Q23442",
    "Q55488",
    "Q34442",
}

DATES = r"(?:\([^()]*\))?,? ?"
IS_A = re.compile(rf"{DATES}(?:is|was) (?:an?|the)(?: former| retired| \d{{4}})?")
IS_IN = re.compile(
    rf"{DATES}(?:is|was|lies) [a-z\" -]*\b(?:in|of)(?: the)?(?: [a-z-]+)?(?: [a-z]+ of)?"
)
ROLE = re.compile(
    r"(?:[a-z-]+ ){0,2}(?:[a-z]+(?:er|or|ist|ian|ess|ent)|poet|king|general|architect)"
)


def has_types(c, head_types, tail_types):
    return not (head_types.isdisjoint(c.head.types) or tail_types.isdisjoint(c.tail.types))


def is_demonym(argument):
    return bool(argument.types & COUNTRY) and argument.text.endswith(
        ("an", "sh", "ch", "ese", "ss", "li", "ek", "et")
    )


def match_forward(c, pattern):
    return c.head_first and re.fullmatch(pattern, c.between)


def match_backward(c, pattern):
    return not c.head_first and re.fullmatch(pattern, c.between)


def get_location_relations(c):
    """Return the relations that hold if the head is located in the tail."""
    return ["P17", "P131"] if c.tail.types & COUNTRY else "P131"


@relmine.rule
def person_is_a_national(c):
    return match_forward(c, IS_A) and has_types(c, PERSON, COUNTRY) and "P27"


@relmine.rule
def national_role_person(c):
    return (
        match_backward(c, ROLE) and has_types(c, PERSON, COUNTRY) and is_demonym(c.tail) and "P27"
    )


@relmine.rule
def person_of_country(c):
    return match_forward(c, r"of(?: the)?") and has_types(c, PERSON, COUNTRY) and "P27"


@relmine.rule
def holds_an_office(c):
    office = r".{0,90}\b(?:President|Minister|King|Queen|Emperor|Senator|politician)\b.{0,25}"
    return match_forward(c, office) and has_types(c, PERSON, COUNTRY) and "P27"


@relmine.rule
def born_in_a_country(c):
    return (
        match_forward(c, r".{0,12}born\b.{0,70}(?:in|,)")
        and has_types(c, PERSON, COUNTRY)
        and "P27"
    )


@relmine.rule
def place_comma_place(c):
    if match_forward(c, r",(?: [A-Z][\w ]+,)?") and not c.after.startswith((", and", "and ")):
        return (
            has_types(c, TOWN, REGION | COUNTRY) or has_types(c, REGION, COUNTRY)
        ) and get_location_relations(c)
    return None


@relmine.rule
def place_in_place(c):
    is_match = match_forward(c, r",? ?in(?: the)?(?: [a-z]+(?:ern|al))?")
    return (
        is_match
        and (has_types(c, TOWN | SITE, REGION | COUNTRY) or has_types(c, REGION, COUNTRY))
        and get_location_relations(c)
    )


@relmine.rule
def is_a_place_in(c):
    return (
        match_forward(c, IS_IN)
        and has_types(c, PLACE | SITE, REGION | COUNTRY)
        and get_location_relations(c)
    )


@relmine.rule
def is_a_place_in_somewhere_in(c):
    is_match = c.head_first and not c.before and IS_IN.match(c.between) and c.between.endswith(",")
    return is_match and has_types(c, TOWN | SITE, REGION | COUNTRY) and get_location_relations(c)


@relmine.rule
def national_place(c):
    is_match = match_backward(c, r"(?:state|city|town|province|region|island|capital)(?: of|,)?")
    return is_match and has_types(c, PLACE | SITE, COUNTRY) and get_location_relations(c)


@relmine.rule
def site_in_a_town(c):
    return match_forward(c, IS_IN) and has_types(c, SITE, TOWN) and "P131"


@relmine.rule
def body_of_a_country(c):
    excluded_types = PERSON | COUNTRY | WORK | PLACE
    is_match = match_forward(c, IS_A) or match_forward(c, IS_IN)
    return (
        is_match
        and c.tail.types & COUNTRY
        and c.head.types
        and not c.head.types & excluded_types
        and "P17"
    )


@relmine.rule
def national_work(c):
    is_match = match_forward(c, IS_A) or match_backward(
        c, r"(?:[a-z-]+ ){0,3}(?:film|movie|series|sitcom) ?\"?"
    )
    return is_match and has_types(c, WORK, COUNTRY) and "P495"


@relmine.rule
def born_in(c):
    is_match = match_forward(c, r".{0,25}\bborn (?:[\w, ]{0,25} )?in")
    return is_match and has_types(c, PERSON, TOWN) and "P19"


@relmine.rule
def died_in(c):
    return (
        match_forward(c, r".{0,12}\bdied (?:[\w, ]{0,45} )?in")
        and has_types(c, PERSON, TOWN)
        and "P20"
    )


@relmine.rule
def directed_by(c):
    is_match = match_forward(c, r".{0,120}\bdirected (?:and \w+ )?by")
    return is_match and has_types(c, WORK, PERSON) and "P57"


@relmine.rule
def stars(c):
    is_match = match_forward(
        c, r".{0,150}\b(?:stars|starring|starred)(?: [A-Z][\w. ]+?(?:,| and|, and))*"
    )
    return is_match and has_types(c, WORK, PERSON) and "P161"


@relmine.rule
def married(c):
    return (
        re.fullmatch(r"(?:was |is |later )?married(?: to)?", c.between)
        and has_types(c, PERSON, PERSON)
        and "P26"
    )


@relmine.rule
def based_in(c):
    is_match = match_forward(c, r".{0,80}\b(?:based|headquartered|headquarters(?: are| is)?) in")
    return (
        is_match and c.tail.types & TOWN and not c.head.types & (PERSON | WORK | PLACE) and "P159"
    )


@relmine.rule
def founded_by(c):
    is_match = match_forward(c, r".{0,60}\b(?:founded|co-founded)(?: in \d{4})? by")
    return is_match and not PERSON.isdisjoint(c.tail.types) and "P112"
