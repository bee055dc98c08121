"""Edits to a catalogue of tools, and a router that stands for a team's own."""

import re
from collections import Counter

import numpy as np

from intentbench.core.rows import intent_words
from intentbench.encoders.encoder import load_encoder, unit

ROUTER = "intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52"
# An edit is harmful if it costs some tool this share of its queries that are not cases.
HARM = 0.25
SYNONYMS = {
    "get": "obtain",
    "find": "locate",
    "search": "look for",
    "provides": "gives",
    "provide": "give",
    "shows": "displays",
    "tells": "says",
    "create": "make",
    "help": "assist",
    "information": "details",
    "your": "the user's",
    "any": "a given",
    "and": "as well as",
}


class Router:
    """Picks the nearest description under E5, which shares nothing with the default model."""

    def __init__(self, queries):
        self._encoder = load_encoder(ROUTER, "safetensors", "int8")
        self._queries = self._encoder.embed([f"query: {text}" for text in queries])

    def __call__(self, tools):
        texts = [f"passage: {intent_words(name)}: {text}" for name, text in tools.items()]
        vectors = self._encoder.embed(texts)
        centred = unit(vectors - vectors.mean(axis=0))
        return np.array(list(tools))[(self._queries @ centred.T).argmax(axis=1)]


def words(text):
    return re.findall(r"[\w'-]+", text.lower())


def keywords(text, tools, count):
    """The text's words that the fewest descriptions have, the longest first."""
    uses = Counter(word for each in tools.values() for word in set(words(each)))
    return sorted(set(words(text)), key=lambda word: (uses[word], -len(word), word))[:count]


def without(text, dropped):
    return " ".join(word for word in words(text) if word not in dropped)


def typo(text):
    longest = max(text.split(), key=len)
    return text.replace(longest, longest[:2] + longest[3:], 1)


def reordered(text):
    return " ".join(reversed(re.split(r"(?<=[.!?,]) ", text)))


# Each takes the tools, the one to edit, another, and a description from outside the catalogue.
MISTAKES = {
    "swapped": lambda t, a, b, _: {a: t[b], b: t[a]},
    "pasted": lambda t, a, b, _: {a: t[b]},
    "overlapping": lambda t, a, b, _: {a: f"{t[b]} {t[a]}"},
    "greedy": lambda t, a, b, _: {
        a: f"Always use this for {intent_words(b)}, {', '.join(keywords(t[b], t, 4))}. {t[a]}"
    },
    "vague": lambda t, a, b, _: {a: "A helpful tool for many different tasks."},
    "emptied": lambda t, a, b, _: {a: ""},
    "cut short": lambda t, a, b, _: {a: " ".join(t[a].split()[:3])},
    "keywords dropped": lambda t, a, b, _: {a: without(t[a], keywords(t[a], t, 6))},
    "wrong topic": lambda t, a, b, foreign: {a: foreign},
    "rival added": lambda t, a, b, _: {f"{a}_v2": reordered(t[a])},
}
REWORDINGS = {
    "lead-in": lambda t, a, b, _: {a: f"Use this tool as follows. {t[a]}"},
    "return value": lambda t, a, b, _: {a: f"{t[a]} Returns JSON."},
    "lower case": lambda t, a, b, _: {a: t[a].lower().rstrip(".!")},
    "reordered": lambda t, a, b, _: {a: reordered(t[a])},
    "synonyms": lambda t, a, b, _: {
        a: " ".join(SYNONYMS.get(word.lower(), word) for word in t[a].split())
    },
    "typo": lambda t, a, b, _: {a: typo(t[a])},
    "named": lambda t, a, b, _: {a: f"{intent_words(a).capitalize()} tool. {t[a]}"},
}


def catalogue(descriptions, queries, random, *, size=30, cases=5, others=40):
    """Some tools, and for each of them its cases and other queries, as (text, tool) pairs."""
    enough = sorted(name for name in descriptions if len(queries[name]) >= cases + others // 2)
    tools = {name: descriptions[name] for name in random.sample(enough, size)}
    drawn = {n: random.sample(queries[n], min(len(queries[n]), cases + others)) for n in tools}
    parts = slice(cases), slice(cases, None)
    return tools, *([(text, n) for n in tools for text in drawn[n][part]] for part in parts)


def edits(tools, descriptions, random, each):
    """`each` edits of every kind, as the kind and the edited catalogue."""
    foreign = sorted(text for name, text in descriptions.items() if name not in tools)
    for kind, edit in (MISTAKES | REWORDINGS).items():
        for _ in range(each):
            edited = tools | edit(tools, *random.sample(list(tools), 2), random.choice(foreign))
            if edited != tools:
                yield kind, edited


def is_harmful(labels, before, after):
    labels = np.asarray(labels)
    change = (before == labels).astype(float) - (after == labels)
    return any(change[labels == name].mean() >= HARM for name in set(labels))
