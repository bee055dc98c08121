"""Gathers concurrent requests into batches, which a model answers much faster than one by one."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

Answer = TypeVar("Answer")

LARGEST_BATCH = 64
# Clients that were just answered tend to ask again at once. The next batch waits for them for at
# most this share of the time that the last one took.
PATIENCE = 0.25


class Batcher(Generic[Answer]):
    """Calls `work` with one batch at a time, in a thread, so that the server goes on listening."""

    def __init__(self, work: Callable[[list[str]], Sequence[Answer]]) -> None:
        self._work = work
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[tuple[str, asyncio.Future[Answer]]] = []
        self._worker: asyncio.Task[None] | None = None
        self._expected = 0
        self._is_full = asyncio.Event()

    async def ask(self, text: str) -> Answer:
        future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.append((text, future))
        if len(self._waiting) >= self._expected:
            self._is_full.set()
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work_while_asked())
        return await future

    async def _work_while_asked(self) -> None:
        while batch := self._waiting[:LARGEST_BATCH]:
            del self._waiting[:LARGEST_BATCH]
            started = time.monotonic()
            await self._answer(batch)
            self._expected = min(LARGEST_BATCH, len(batch) + len(self._waiting))
            if len(self._waiting) < self._expected:
                self._is_full.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(PATIENCE * (time.monotonic() - started)):
                        await self._is_full.wait()

    async def _answer(self, batch: list[tuple[str, asyncio.Future[Answer]]]) -> None:
        texts, loop = [text for text, _ in batch], asyncio.get_running_loop()
        try:
            answers = await loop.run_in_executor(self._thread, self._work, texts)
        except Exception as error:
            if len(batch) > 1:
                # A text that breaks the model must not fail the others.
                for each in batch:
                    await self._answer([each])
            elif not batch[0][1].done():
                batch[0][1].set_exception(error)
            return
        for (_, future), answer in zip(batch, answers, strict=True):
            if not future.done():
                future.set_result(answer)
