"""Runs that share a file of replies."""

import threading

import pytest

from intentbench.models.services import service
from intentbench.models.services.service import Reply, ReplyStore, TimedReply


def reply_to(text):
    return TimedReply(text=text, reply=Reply(intent="greet"), seconds=0.1)


@pytest.mark.parametrize("lasting", [True, False])
def test_a_reply_that_arrives_while_another_run_begins_is_kept(monkeypatch, lasting):
    first, second = (ReplyStore("abc", lasting=lasting) for _ in range(2))
    first.begin(["paid for"])
    first.finish(["paid for"])
    arrival = threading.Thread(target=first.add, args=[reply_to("paid for")])
    read = service._content

    def read_and_fall_behind(path):
        content = read(path)
        arrival.start()
        # If it has to wait for its turn, it cannot end here.
        arrival.join(0.2)
        return content

    with monkeypatch.context() as patch:
        patch.setattr(service, "_content", read_and_fall_behind)
        second.begin(["another"])
    arrival.join()

    assert list(ReplyStore("abc", lasting=True).begin(["paid for"])) == ["paid for"]


def test_a_line_that_a_killed_run_left_does_not_spoil_the_next(cache):
    store = ReplyStore("abc", lasting=True)
    store.begin(["one", "two"])
    store.add(reply_to("one"))
    with next(cache.glob("replies/*.jsonl")).open("a") as file:
        file.write('{"text": "cut sh')

    store.add(reply_to("two"))

    assert list(store.begin(["one", "two"])) == ["one", "two"]
