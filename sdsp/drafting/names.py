"""What a column's name suggests."""

import re

VERSION = "ver|version"
ID = "id|uid|key|code|asin|sku|zip|postcode|isbn|userid|itemid"
USER = "user|userid|uid|customer|reviewer|member|visitor|account|client|viewer|shopper|buyer"
ITEM = "item|itemid|product|video|movie|ad|article|news|book|song|track|sku|asin"
CANDIDATE = "candidate|cand|target|in ?view|shown|displayed|exposed|recommended"
# Who made or sells an item, or what it belongs to. These can be as short-lived as the item.
ITEM_GROUP = (
    "author|creator|artist|publisher|seller|shop|brand|advertiser|campaign|creative|ad ?group|"
    "promo(tion)?|story|series|topic"
)
_REQUEST = "impression|imp|request|req|session|sess|visit|page ?view|pv|auction|trace"
QUANTITY = (
    "count|cnt|num|n|total|days?|hours|minutes|seconds|ms|duration|length|price|cost|amount|age|"
    "width|height|size|weight|views|followers|fans|income|quantity|qty|distance|score|rank|"
    r"value|cents|fee|spend|balance|impressions|clicks|visits|orders|purchases|\d+d"
)
RATING = "ratings?|rate|stars?|score|overall"
LIST = "tags?|genres?|categories|keywords?|topics?|labels|interests|ids"
HISTORY = "hist|history|seq|sequence|recent|clicked|viewed|watched|items|list"
VECTOR = "emb|embed|embeddings?|vec|vectors?|features?|feats?"
TIME = "time|timestamp|ts|date|datetime|dt|day|at|when|epoch|unix|created"
STAMP = "^(event )?(time ?stamp|ts)$"
PLAIN_TIME = "^(event |log |request |impression )?(time|time ?stamp|ts|date|date ?time|dt|ds|day)$"
LOAD_TIME = "load(ed)?|etl|ingest(ed|ion)?|inserted|updated|modified|export(ed)?|synced|processed"
OTHER_TIME = (
    "join|joined|upload|register|registered|registration|signup|birth|birthday|dob|release|"
    "publish(ed)?|expir(y|es|ation)|last|first|previous|prev|since|valid"
)
# What a user does after seeing the item, and so is not known when scoring.
OUTCOME = (
    r"^(is |has |was )?(click|like|follow|comment|forward|share|hate|dislike|purchase|buy|bought|"
    r"order|conver(t|sion)|favou?rite|cart|add to cart|skip|finish|rating|rate|stars?|overall|"
    r"label|target|reward|revenue|helpful|summary)(s|e?d)?$"
    r"|\b(play|watch|stay|dwell|read|view) (time|ratio|ms|sec|seconds|duration)\b|^dwell"
    r"|\blong view\b|\bprofile enter\b|\breview (text|title)\b|\b(click|purchase)(ed)? (time|at)\b"
    r"|\bscroll(ed)? ?(depth|percent(age)?|pct|ratio)\b|^next\b"
)
BOOKKEEPING = r"^(unnamed \d+|index|row( id| number)?|split|fold|train tag|is (train|test))$"
_WEIGHT = "weights?|wts?|wgts?|wght"
_OF_ROWS = (
    "samples?|sampling|sampled|(down|sub|under|over|re) ?sampl(e|ed|ing)|instance|example|row|"
    "record|obs|observation|importance|survey|loss|train|training|class|label|ips|ipw|propensity|"
    "freq|frequency"
)
_OF_THINGS = f"{ITEM}|kgs?|g|grams?|kilos?|kilograms?|lbs?|pounds?|oz|ounces?|net|gross|body"


def words(name: str) -> str:
    """`userID` and `User_Id` are both `user id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def mentions(name: str, hint: str) -> bool:
    return bool(re.search(rf"\b({hint})\b", words(name)))


def is_id_of(name: str, hint: str) -> bool:
    return bool(re.fullmatch(rf"({hint})( ({ID}))?", words(name)))


def is_id(name: str) -> bool:
    return is_id_of(name, f"{USER}|{ITEM}") or bool(re.search(rf"\b({ID})$", words(name)))


def may_be_item(name: str) -> bool:
    """`article_id_inview` and `target_item` may be, and `item_category_id` is not."""
    return matches(name, rf"\b({ITEM})( ({ID})\b|$)") or is_id_of(name, "candidate|cand")


def is_request_id(name: str) -> bool:
    """Of one showing or one visit, which is over before the model scores another."""
    ending = f"({ID}|uuid|guid|token|hash)"
    return matches(name, rf"^({_REQUEST})$|\b({_REQUEST}|search|srch) ?{ending}$")


def is_row_weight(name: str) -> bool:
    clear = rf"\b({_OF_ROWS}) ?({_WEIGHT}|w)\b|^({_WEIGHT}) sampl(e|ing)$|^ipw$"
    return matches(name, clear) and not mentions(name, _OF_THINGS)


def may_be_row_weight(name: str) -> bool:
    vague = r"^s?w$|^(ips|importance|multiplier)$|sampl(e|ed|ing) factor|^inv(erse)? prob"
    return (mentions(name, _WEIGHT) or matches(name, vague)) and not mentions(name, _OF_THINGS)


def matches(name: str, pattern: str) -> bool:
    return bool(re.search(pattern, words(name)))
