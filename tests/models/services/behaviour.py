"""What all services do alike. A test class inherits it, and names its `stand_in` server."""

import logging
import traceback

import pytest

from intentbench.core.errors import InputError
from intentbench.core.rows import Row
from intentbench.models.handle import ModelHandle
from intentbench.splits.split import Split
from tests.models.contract import ROWS, ModelContract
from tests.models.services.loopback import SECRET

TRAIN = [*ROWS, Row("what is love", None)]
TEST = [
    Row("lions please", "zoo"),
    Row("loan please", "bank"),
    Row("jazz please", "music"),
    Row("snow please", "weather"),
    Row("gibberish", None),
]
# No escaping changes this part of it.
SECRET_CORE = SECRET.partition("/")[0]


def is_perfect(outcome):
    assert outcome.status == 0, outcome.err
    metrics = outcome.result["metrics"]
    return metrics["accuracy"] == 1 and metrics["oos_recall"] in {1, None}


class ServiceBehaviour(ModelContract):
    def test_a_run_asks_each_text_once_and_records_its_latency(self, run, server):
        outcome = run(test=[*TEST, TEST[0]])

        assert is_perfect(outcome)
        assert server.asked == [row.text for row in TEST]
        result = outcome.result
        assert 0 < result["latency_median_seconds"] <= result["latency_p95_seconds"]

    def test_a_failed_row_is_an_error_and_a_rerun_sends_only_that_row(self, run, server):
        server.fail("loan please", 429, times=1)
        server.fail("snow please", 500)

        failed = run()

        assert (failed.status, failed.out) == (3, "")
        assert '"snow please": HTTP 500' in failed.err
        assert len(server.sent("loan please")) == 2
        assert server.asked == ["lions please", "loan please", "jazz please", "gibberish"]

        server.faults.clear()
        server.asked.clear()
        rerun = run(resume_minutes=60)

        assert is_perfect(rerun)
        assert server.asked == ["snow please"]
        assert rerun.result["provenance"]["details"]["replies_reused"] == 4

    def test_it_waits_as_long_as_retry_after_asks(self, run, server, clock):
        server.fail("loan please", 429, times=1, headers={"Retry-After": "47"})
        times = []
        server.before_each_request = lambda request: times.append((str(request), clock.now))

        assert is_perfect(run())
        first, second = [time for request, time in times if "loan please" in request]
        assert 47 <= second - first < 48

    def test_a_reply_that_is_no_answer_is_an_error(self, run, server):
        server.fail("snow please", 200)

        outcome = run()

        assert outcome.status in {2, 3}
        assert "snow please" in outcome.err

    def test_a_text_that_is_refused_is_wrong_and_the_others_are_scored(self, run, server):
        server.fail("lions please|gibberish", 400)

        outcome = run("--threshold", "0.4")

        assert outcome.status == 0, outcome.err
        metrics = outcome.result["metrics"]
        assert (metrics["accuracy"], metrics["oos_recall"]) == (0.75, 0)
        assert outcome.result["provenance"]["details"]["texts_refused"] == 2
        assert 'The first is "lions please": HTTP 400' in outcome.err
        assert SECRET_CORE not in outcome.err

    def test_a_service_that_is_down_is_unavailable(self, run, server):
        server.stop()

        outcome = run()

        assert outcome.status == 3
        assert "Check its address" in outcome.err
        assert "may not have been deleted" not in outcome.err

    def test_a_missing_credential_is_named(self, run, server, monkeypatch):
        monkeypatch.delenv(server.variable)

        outcome = run()

        assert outcome.status == 2
        assert server.variable in outcome.err

    def test_a_wrong_credential_is_not_retried(self, run, server, monkeypatch):
        monkeypatch.setenv(server.variable, "wrong-key")

        outcome = run()

        assert outcome.status == 2
        assert f"HTTP {server.wrong_credential_status}" in outcome.err
        assert "Check the credential" in outcome.err
        assert len(set(map(str, server.requests))) == len(server.requests)

    def test_the_credential_reaches_no_output_log_or_file(
        self, run, cli, server, entry, cache, tmp_path, caplog, monkeypatch
    ):
        # At the debug level, IBM's SDK turns this on for the whole process.
        monkeypatch.setattr("http.client.HTTPConnection.debuglevel", 0)
        caplog.set_level(logging.DEBUG)
        server.fail("snow please", 500)
        failed = run()
        server.faults[0].status = 404
        handle = ModelHandle("bot", entry)
        handle.fit(Split("bot", TRAIN), 0)
        with pytest.raises(InputError) as refused:
            handle.predict(["snow please"])
        handle.call("close")
        server.faults.clear()
        passed = run("--save", "saved.json")
        data = ("train.csv", "--test=test.csv", "--model=bot")
        reported = cli("report", *data, "--out=page.html", "--skip=audit", "--skip=papers")

        assert "[hidden]" in failed.err
        assert (passed.status, reported.status) == (0, 0)
        assert caplog.records
        files = [path for root in (cache, tmp_path) for path in root.rglob("*") if path.is_file()]
        everything = [failed.err, passed.err, passed.out, caplog.text, repr(handle.model)]
        everything += [*traceback.format_exception(refused.value), *map(str, files)]
        everything += [path.read_bytes().decode(errors="replace") for path in files]
        assert [text for text in everything if SECRET_CORE in text] == []


class TemporaryBotBehaviour(ServiceBehaviour):
    """The server has `bots`, and `add_bot`, which gives the settings that name the new bot."""

    def test_the_bot_is_deleted_afterwards(self, run, server):
        during = []
        server.before_each_request = lambda request: during.append(len(server.bots))

        outcome = run()

        assert is_perfect(outcome)
        assert (max(during), server.bots) == (1, {})
        assert outcome.result["fit_seconds"] > 0

    def test_the_bot_is_deleted_after_a_failure_at_any_step(self, run, server):
        assert is_perfect(run())
        # The last requests are the deletion's own.
        steps = server.requests.index(server.sent("lions please")[0]) + 1
        for step in range(steps):
            server.requests.clear()
            server.faults.clear()

            def fail_there(request, step=step):
                if len(server.requests) == step + 1:
                    server.fail(".", 502, times=1, after=True)

            server.before_each_request = fail_there
            outcome = run(attempts=1)

            assert (outcome.status, server.bots) == (3, {}), server.requests[step]

    def test_the_bot_is_deleted_after_an_interruption(self, run, server, monkeypatch):
        def interrupt(*_):
            assert server.bots
            raise KeyboardInterrupt

        monkeypatch.setattr("intentbench.models.services.service.ReplyStore.add", interrupt)

        assert run().status == 130
        assert server.bots == {}

    def test_a_bot_that_cannot_be_deleted_is_named_and_the_score_kept(self, run, server):
        server.fail("^DELETE", 500)

        outcome = run()

        assert is_perfect(outcome)
        assert "may not have been deleted" in outcome.err

    def test_a_failed_training_is_an_error(self, run, server):
        server.training_fails = True

        outcome = run()

        assert outcome.status in {2, 3}
        assert "out of cheese" in outcome.err
        assert (server.bots, server.asked) == ({}, [])

    def test_a_finished_runs_answers_do_not_stand_in_for_a_new_bots(self, run, server):
        run()
        server.asked.clear()

        assert is_perfect(run(test=TEST[:2]))
        assert server.asked == [row.text for row in TEST[:2]]

    def test_an_unfinished_runs_answers_are_not_used_for_other_training_data(self, run, server):
        server.fail("snow please", 500)
        run()
        server.faults.clear()
        server.asked.clear()

        assert is_perfect(run(train=[*TRAIN[1:], Row("lions", "zoo")]))
        assert len(server.asked) == len(TEST)

    def test_names_that_the_service_refuses_are_mapped_there_and_back(self, run):
        names = ["faq/a b?", "faq/a b!", "faq_a_b_", "Zoo", "zoo", "sys-x", "restart", "日本語"]
        names += ["Default Welcome Intent", "x" * 200 + "1", "x" * 200 + "2", "no"]
        rows = [Row(f"word{number}", name) for number, name in enumerate(names)]

        assert is_perfect(run(train=rows, test=rows))

    def test_repeats_and_line_breaks_do_not_fail_the_upload(self, run):
        more = [Row("ZOO LIONS", "zoo"), Row("zoo lions", "zoo"), Row("a\tb\nc", "bank")]

        assert is_perfect(run(train=TRAIN + more))

    def test_an_existing_bot_is_asked_and_left_as_it_was(self, run, server):
        existing = server.add_bot(TRAIN)
        before = repr(server.bots)

        outcome = run(**existing)

        assert is_perfect(outcome)
        assert repr(server.bots) == before
        assert outcome.result["fit_seconds"] == 0

    def test_a_change_to_an_existing_bot_is_noticed(self, run, server):
        existing = server.add_bot(TRAIN)
        assert is_perfect(run(**existing))

        server.add_bot([row for row in TRAIN if row.intent != "zoo"])

        assert run(**existing).result["metrics"]["accuracy"] == 0.75


class VendorBehaviour(TemporaryBotBehaviour):
    """For the hosted services, which have limits and train in the background."""

    @pytest.mark.filterwarnings("ignore:.*longer texts are cut")
    def test_it_answers_each_text_with_a_trained_intent(self, train):
        super().test_it_answers_each_text_with_a_trained_intent(train)

    def test_data_over_the_limits_is_refused_before_any_request(self, run, server):
        many = [Row(f"text {number}", f"intent{number}") for number in range(2001)]

        outcome = run(train=[*TRAIN, *many, Row("long " * 300, "zoo")])

        assert (outcome.status, server.requests) == (2, [])
        assert "there are 2,005 intents" in outcome.err
        assert 'intent "zoo": "long long' in outcome.err

    def test_a_query_over_the_limit_is_cut_with_a_warning(self, run):
        outcome = run(test=[Row("lions " + "😀" * 3000, "zoo")])

        assert is_perfect(outcome)
        assert "1 longer texts are cut" in outcome.err

    def test_a_training_that_never_ends_meets_the_deadline(self, run, server):
        server.polls_to_train = float("inf")

        outcome = run(wait_seconds=30)

        assert (outcome.status, server.bots) == (3, {})
        assert "could not train within 30 s" in outcome.err
        assert "so far" in outcome.err

    def test_no_address_is_assumed(self, run, server):
        outcome = run(url="")

        assert (outcome.status, server.requests) == (2, [])
        assert 'needs the setting "url"' in outcome.err


class ManyBotsBehaviour:
    def test_other_bots_are_left_alone_when_a_creations_reply_is_lost(self, run, server):
        for name in "abcde":
            server.add_bot(TRAIN, name)
        server.fail(server.creation, 503, times=1, after=True)

        assert run().status == 3
        assert list(server.bots) == list("abcde")
        assert len(server.sent(server.creation)) == 1


class OneBotBehaviour:
    def test_training_refuses_a_place_that_has_somebodys_bot(self, run, server):
        server.add_bot(TRAIN)
        before = repr(server.bots)

        outcome = run()

        assert outcome.status == 2
        assert 'set "existing" to true' in outcome.err
        assert repr(server.bots) == before
        assert {request.method for request in server.requests} == {"GET"}

    def test_a_bot_that_replaces_ours_is_neither_scored_nor_deleted(self, run, server):
        server.before_each_request = lambda request: (
            "gibberish" in str(request) and server.add_bot(TRAIN)
        )

        outcome = run()

        assert outcome.status == 3
        assert "changed while it was being asked" in outcome.err
        assert server.bots

    def test_a_second_run_waits_for_its_turn(self, train, run):
        first = train(Split("bot", TRAIN))

        assert "could not finish another run within 9 s" in run(wait_seconds=9).err
        first.call("close")
        assert is_perfect(run())


def examples_of(rows):
    examples = {}
    for row in rows:
        examples.setdefault(row.intent, []).append(row.text)
    return examples
