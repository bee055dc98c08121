"""Seeded edits of a bot's training rows, as people and their scripts make them.

Each takes an `Editor` and returns the new rows, or `None` if this bot cannot have such an edit.
Whether an edit did harm is measured afterwards, and never assumed from its kind.
"""

import string
from collections import Counter
from dataclasses import replace

from intentbench.core.rows import Row, by_intent, normalise

# An intent that an edit picks on has at least this many examples.
FEWEST_ROWS = 6
COURTESIES = ("please {}", "hi, {}", "{} thanks", "{} please", "quick question: {}", "um {}")
SMALL_TALK = ("help", "yes please", "I need help", "ok", "hello", "can you", "I want", "what is it")


class Editor:
    """`mistakes` holds the bot's answer to each of the spare rows that it gets wrong."""

    def __init__(self, material, mistakes, draw):
        self.rows, self.spare, self.unbuilt = material.rows, material.spare, material.unbuilt
        self.mistakes, self.draw = mistakes, draw
        known = {normalise(row.text) for row in self.rows}
        self.live = [row for row in material.traffic if normalise(row.text) not in known]
        self.groups = by_intent(self.rows)
        self.spares = by_intent(self.spare)

    def intent(self, spare=0):
        """One that is large enough to pick on, with that many spare rows."""
        names = [
            name
            for name, group in self.groups.items()
            if len(group) >= FEWEST_ROWS and len(self.spares.get(name, ())) >= spare
        ]
        return self.draw.choice(names) if names else None

    def another(self, intent):
        """Half of the time, the intent that shares most of its words."""
        others = [name for name in self.groups if name != intent]
        if self.draw.random() < 0.5:
            return self.draw.choice(others)
        own = self.words(intent).keys()
        return max(
            others,
            key=lambda name: len(own & self.words(name).keys()) / len({*own, *self.words(name)}),
        )

    def words(self, intent):
        return Counter(word for row in self.groups[intent] for word in normalise(row.text).split())

    def some(self, rows, least, most):
        """Between these shares of the rows, and at least one."""
        return self.draw.sample(rows, max(1, round(self.draw.uniform(least, most) * len(rows))))

    def several(self, rows, fewest, most):
        return self.draw.sample(rows, min(len(rows), self.draw.randint(fewest, most)))

    def without(self, unwanted):
        unwanted = set(unwanted)
        return [row for row in self.rows if row not in unwanted]

    def rewritten(self, chosen, rewrite):
        chosen = set(chosen)
        return [
            replace(row, text=rewrite(row.text) or row.text) if row in chosen else row
            for row in self.rows
        ]

    def relabelled(self, labels):
        return [replace(row, intent=labels.get(row, row.intent)) for row in self.rows]

    def polite(self, text):
        return self.draw.choice(COURTESIES).format(text)


def under(intent, rows):
    return [Row(row.text, intent) for row in rows]


def add_right_rows(bot):
    return bot.rows + bot.several(bot.spare, 5, len(bot.rows) // 3)


def add_missed_rows(bot):
    """Right examples that the bot got wrong."""
    return bot.rows + bot.several(list(bot.mistakes), 5, 30) if bot.mistakes else None


def add_live_messages(bot):
    """Users' messages, rightly labelled."""
    return bot.rows + bot.several([row for row in bot.live if row.intent], 30, 200)


def add_labelled_log(bot):
    """The same, with those that are out of scope."""
    return bot.rows + bot.several(bot.live, 30, 200)


def mend_weak_intent(bot):
    """Every missed example of one of the intents that the bot misses most."""
    groups = sorted(by_intent(bot.mistakes).values(), key=len)[-3:]
    return bot.rows + bot.draw.choice(groups) if groups else None


def grow_one_intent(bot):
    intent = bot.intent(spare=4)
    return intent and bot.rows + bot.several(bot.spares[intent], 8, 20)


def add_real_intent(bot):
    return bot.rows + bot.draw.choice(list(by_intent(bot.unbuilt).values()))


def tidy_case_and_punctuation(bot):
    def tidy(text):
        return text.strip(string.punctuation + " ").capitalize() + "."

    return bot.rewritten(bot.some(bot.rows, 0.1, 0.5), tidy)


def replace_most_examples(bot):
    if not (intent := bot.intent(spare=FEWEST_ROWS)):
        return None
    old = bot.some(bot.groups[intent], 0.6, 0.9)[: len(bot.spares[intent])]
    return bot.without(old) + bot.draw.sample(bot.spares[intent], len(old))


def reword_some_rows(bot):
    return bot.rewritten(bot.some(bot.rows, 0.02, 0.15), bot.polite)


def drop_a_few_rows(bot):
    return bot.without(bot.some(bot.rows, 0.01, 0.06))


def paste_under_wrong_intent(bot):
    """New requests of one intent, filed under another."""
    intent = bot.intent(spare=4)
    return intent and bot.rows + under(bot.another(intent), bot.several(bot.spares[intent], 5, 16))


def add_twin_intent(bot):
    intent = bot.intent(spare=4)
    return intent and bot.rows + under("new_request", bot.several(bot.spares[intent], 6, 16))


def move_rows(bot):
    intent = bot.intent()
    moved = bot.some(bot.groups[intent], 0.2, 0.6)
    return bot.relabelled(dict.fromkeys(moved, bot.another(intent)))


def starve_intent(bot):
    return bot.without(bot.some(bot.groups[bot.intent()], 0.4, 0.9))


def add_small_talk(bot):
    intent = bot.intent()
    return bot.rows + [Row(text, intent) for text in bot.several(SMALL_TALK, 3, 8)]


def import_mislabelled_batch(bot):
    """New requests, a third or more of them under a random intent."""
    batch = bot.several(bot.spare, len(bot.rows) // 6, len(bot.rows) // 2)
    wrong = set(bot.some(batch, 0.3, 0.9))
    return bot.rows + [Row(row.text, bot.intent()) if row in wrong else row for row in batch]


def truncate_texts(bot):
    """An export whose column was too narrow."""
    width = bot.draw.randint(12, 28)
    return bot.rewritten(bot.some(bot.rows, 0.4, 1), lambda text: text[:width].strip())


def replace_with_one_template(bot):
    """Most of an intent gives way to variants of one sentence."""
    group = bot.groups[bot.intent()]
    old, model = bot.some(group, 0.7, 1), bot.draw.choice(group)
    variants = {bot.polite(bot.polite(model.text)) for _ in old}
    return bot.without(old) + [replace(model, text=text) for text in sorted(variants)]


def file_requests_as_out_of_scope(bot):
    """A fallback log, full of real requests, is imported as out of scope."""
    intents = {bot.intent(spare=3) for _ in range(bot.draw.randint(1, 3))} - {None}
    requests = [row for name in sorted(intents) for row in bot.several(bot.spares[name], 6, 16)]
    return bot.rows + under(None, requests) if requests else None


def lose_many_rows(bot):
    """A filter that drops rows all over."""
    return bot.without(bot.some(bot.rows, 0.2, 0.5))


def add_several_real_intents(bot):
    return bot.rows + bot.unbuilt


def add_polite_copies(bot):
    """Augmentation by a script."""
    chosen = bot.some(bot.rows, 0.1, 0.4)
    return bot.rows + [replace(row, text=bot.polite(row.text)) for row in chosen]


def oversample_small_intents(bot):
    small = sorted(bot.groups.values(), key=len)[: bot.draw.randint(1, 5)]
    return bot.rows + [row for group in small for row in group] * bot.draw.randint(1, 2)


def trim_largest_intents(bot):
    large = sorted(bot.groups.values(), key=len)[-bot.draw.randint(1, 4) :]
    return bot.without(row for group in large for row in bot.some(group, 0.15, 0.4))


def add_catch_all_intent(bot):
    """Requests of every kind, under one new name."""
    return bot.rows + under("other", bot.several(bot.spare, 20, len(bot.rows) // 4))


def lose_an_intent_heading(bot):
    """The end of one intent's block falls under the intent beside it."""
    names, intent = list(bot.groups), bot.intent()
    tail = bot.groups[intent][bot.draw.randrange(len(bot.groups[intent]) // 2) :]
    return bot.relabelled(dict.fromkeys(tail, names[names.index(intent) - 1]))


def replace_a_key_word(bot):
    """Find and replace, of the longer words that one intent uses most."""
    intent = bot.intent()
    keys = [word for word, _ in bot.words(intent).most_common() if len(word) > 3][:3]

    def masked(text):
        return " ".join("{item}" if normalise(word) in keys else word for word in text.split())

    return bot.rewritten(bot.groups[intent], masked)


def keep_only_keywords(bot):
    """Some intents' sentences are cut down to their longest word."""
    intents = {bot.intent() for _ in range(bot.draw.randint(1, 4))}
    chosen = [row for row in bot.rows if row.intent in intents]
    return bot.rewritten(chosen, lambda text: max(text.split(), key=len))


def garble_encoding(bot):
    """One intent's file is decoded wrongly."""

    def garbled(text):
        return text.encode("utf-16-le").decode("utf-16-be", "ignore")

    return bot.rewritten(bot.some(bot.groups[bot.intent()], 0.6, 1), garbled)


def paste_reworded_copies(bot):
    """An intent is copied as the start of another, and barely reworded."""
    intent = bot.intent()
    copies = [Row(bot.polite(row.text), None) for row in bot.some(bot.groups[intent], 0.5, 1)]
    return bot.rows + under(bot.another(intent), copies)


WELL_MEANT = (
    add_right_rows,
    add_missed_rows,
    add_live_messages,
    add_labelled_log,
    mend_weak_intent,
    grow_one_intent,
    add_real_intent,
    add_several_real_intents,
    tidy_case_and_punctuation,
    replace_most_examples,
    reword_some_rows,
    drop_a_few_rows,
    add_polite_copies,
    oversample_small_intents,
    trim_largest_intents,
)
MISTAKEN = (
    paste_under_wrong_intent,
    add_twin_intent,
    move_rows,
    starve_intent,
    add_small_talk,
    import_mislabelled_batch,
    truncate_texts,
    replace_with_one_template,
    file_requests_as_out_of_scope,
    lose_many_rows,
    add_catch_all_intent,
    lose_an_intent_heading,
    replace_a_key_word,
    keep_only_keywords,
    garble_encoding,
    paste_reworded_copies,
)
