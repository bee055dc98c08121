"""Greetings, fillers and courtesies, in one language for each script."""

import unicodedata
from collections import Counter

_JAPANESE = ("こんにちは、{}", "すみません、{}", "えーと、{}", "{} お願いします")
# By the first word of a letter's Unicode name. `{}` stands for the message.
_BY_SCRIPT = {
    "LATIN": (
        *("hi, {}", "hello, {}", "hey there, {}", "good morning, {}"),
        *("um, {}", "so, {}", "well, {}", "excuse me, {}"),
        *("{} please", "{} thanks"),
    ),
    "CYRILLIC": ("привет, {}", "здравствуйте, {}", "ну, {}", "извините, {}", "{} пожалуйста"),
    "GREEK": ("γεια σας, {}", "καλημέρα, {}", "λοιπόν, {}", "{} παρακαλώ"),
    "ARABIC": ("مرحبا، {}", "السلام عليكم، {}", "يعني {}", "{} من فضلك"),
    "HEBREW": ("שלום, {}", "היי, {}", "סליחה, {}", "{} בבקשה"),
    "DEVANAGARI": ("नमस्ते, {}", "सुनिए, {}", "अच्छा, {}", "{} धन्यवाद"),
    "THAI": ("สวัสดี {}", "ขอโทษนะ {}", "เอ่อ {}", "{} ขอบคุณ"),
    "HANGUL": ("안녕하세요, {}", "저기요, {}", "음, {}", "{} 감사합니다"),
    "CJK": ("你好，{}", "请问，{}", "那个，{}", "{} 谢谢"),
}


def fillers_for(text: str) -> tuple[str, ...]:
    """The templates for the script of most of the text's letters, or none if it has no list."""
    scripts = Counter(unicodedata.name(each, "").split(" ")[0] for each in text if each.isalpha())
    # Japanese also uses Chinese characters, and often more of them than of its own.
    if scripts.keys() & {"HIRAGANA", "KATAKANA"}:
        return _JAPANESE
    return _BY_SCRIPT.get(scripts.most_common(1)[0][0], ()) if scripts else ()
