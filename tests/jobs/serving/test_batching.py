import asyncio

import pytest

pytest.importorskip("fastapi", reason="it needs the `serve` extra")
pytest.importorskip("uvicorn", reason="it needs the `serve` extra")

from intentbench.jobs.serving.server import LARGEST_BATCH, Batcher


def ask_together(work, texts):
    async def ask():
        batcher = Batcher(work)
        return await asyncio.gather(*map(batcher.ask, texts), return_exceptions=True)

    return asyncio.run(ask())


def test_concurrent_texts_share_batches_and_each_gets_its_own_answer():
    texts, sizes = [f"text {number}" for number in range(LARGEST_BATCH + 5)], []

    answers = ask_together(
        lambda batch: sizes.append(len(batch)) or [*map(str.upper, batch)], texts
    )

    assert (answers, sizes) == ([text.upper() for text in texts], [LARGEST_BATCH, 5])


def test_a_text_that_breaks_the_model_fails_alone():
    first, second, third = ask_together(lambda batch: list(map(int, batch)), ["1", "two", "3"])

    assert (first, type(second), third) == (1, ValueError, 3)


def test_a_request_that_is_cancelled_leaves_the_others_answered():
    async def ask():
        batcher = Batcher(list)
        gone, kept = (asyncio.create_task(batcher.ask(text)) for text in "ab")
        await asyncio.sleep(0)
        gone.cancel()
        return await kept, await batcher.ask("c")

    assert asyncio.run(ask()) == ("b", "c")
