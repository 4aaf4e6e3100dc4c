"""Whether a text is English, which is all that the model reads."""

import re
from collections import Counter

from agent.errors import UserError

MIN_ENGLISH_SHARE = 0.05  # of its words are the commonest English ones; prose has about 0.3, terse tables 0.1
MIN_FOREIGN_SHARE = 0.08
MIN_WORDS = 30  # in fewer, a lack of common words shows nothing

_COMMON_WORDS = {
    "English": "the of and to be or is are by with that this not may must shall only any all from can should you it",
    "German": "der die das und nicht ist sind mit von für auf dürfen darf nur werden zu den ein eine im",
    "French": "le la les des du ne pas sont doit doivent peut peuvent aux une pour dans sur être seuls que de",
    "Spanish": "el la los las del y que una para por con debe deben puede pueden solo está de en se",
    "Portuguese": "os não uma para por com deve devem pode podem são dos das ao apenas que de em",
    "Italian": "il gli di che per con deve devono può possono sono della delle essere solo è alla ai",
    "Dutch": "de het een van niet zijn met voor mag mogen moet alleen worden op en te",
    "Swedish, Danish or Norwegian": "och og att är er får inte ikke som av af för till til på skal ska må endast kun",
    "Polish": "nie się na jest są przez może mogą tylko oraz dla być w z",
    "Czech or Slovak": "je jsou se na pro nesmí může mohou pouze být nebo v k",
    "Finnish": "ja ei ovat saa saavat vain tai että sekä kanssa tulee täytyy",
    "Turkish": "ve bir bu için ile veya yalnızca sadece tarafından olarak",  # noqa: RUF001
    "Indonesian": "dan yang tidak untuk dengan dari hanya harus dapat boleh",
}


def check_language(text: str) -> list[str]:
    """Refuses a language that it can tell; returns a warning for text that is merely unlike English."""
    words = Counter(re.findall(r"[^\W\d_]+", text.lower()))
    total = words.total() or 1
    shares = {name: sum(words[word] for word in common.split()) / total for name, common in _COMMON_WORDS.items()}
    english = shares.pop("English")
    if english >= MIN_ENGLISH_SHARE and english >= max(shares.values()) / 2:
        return []
    likeliest = max(shares, key=shares.__getitem__)
    remedy = "Only English is read: use a translation."
    if shares[likeliest] >= MIN_FOREIGN_SHARE and total >= 5:
        raise UserError(f"the text is not English (it looks like {likeliest}). {remedy}")
    if sum(count for word, count in words.items() if not word.isascii()) > total / 3:
        raise UserError(f"the text is not English. {remedy}")
    return ["The text does not look like English, so statements may be missed."] if total >= MIN_WORDS else []
