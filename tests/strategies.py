"""Hypothesis strategies for rows and answers."""

from hypothesis import strategies as st

from intentbench.core.rows import Answer, Row

WORDS = ["card", "lost", "my", "pay", "bill", "new", "help", "where", "ship", "order", "now"]
INTENTS = ["zoo", "bank", "music", "faq/wifi", "faq/parking", "Bank"]

seeds = st.integers(0, 2**32)
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=5).map(" ".join)


@st.composite
def corpora(draw, min_intents=2, min_per_intent=1, max_per_intent=12):
    """Rows with distinct texts, each on a line of its own."""
    intents = draw(st.lists(st.sampled_from(INTENTS), min_size=min_intents, unique=True))
    sizes = [draw(st.integers(min_per_intent, max_per_intent)) for _ in intents]
    labels = [intent for intent, size in zip(intents, sizes, strict=True) for _ in range(size)]
    return [
        Row(f"{draw(texts)} n{line}", intent, "bot.csv", line)
        for line, intent in enumerate(labels, start=1)
    ]


labels = st.sampled_from([*INTENTS[:4], None])
confidences = st.floats(0, 1) | st.sampled_from([0.0, 0.1, 0.3, 0.5, 1.0])
answer_lists = st.lists(
    st.builds(Answer, st.builds(Row, st.just("text"), labels), labels, confidences),
    min_size=1,
    max_size=40,
)
