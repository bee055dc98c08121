import threading
import time
from datetime import UTC, datetime
from email.utils import formatdate
from itertools import pairwise
from urllib.parse import parse_qsl

import pytest

from intentbench.core.rows import Row
from intentbench.models.handle import ModelHandle
from intentbench.splits.split import Split
from tests.models.services.behaviour import (
    SECRET_CORE,
    TEST,
    TRAIN,
    ServiceBehaviour,
    examples_of,
    is_perfect,
)
from tests.models.services.loopback import SECRET, Loopback, best_match, route

ONE_ROW = [Row("lions", "zoo")]


class InHouseBot(Loopback):
    model, variable = "http", "BOT_TOKEN"

    def __init__(self):
        super().__init__()
        self.examples = examples_of(TRAIN)
        self.fixed_reply = None

    def settings(self):
        return {
            "url": f"{self.url}/parse",
            "headers": {"Authorization": "Bearer ${BOT_TOKEN}"},
            "body": {"message": {"text": "${text}"}, "session": "${id}"},
            "intent_path": "intents.0.name",
            "confidence_path": "intents.0.score",
        }

    @route("POST", "/parse")
    def parse(self, request):
        self.asked.append(request.json["message"]["text"])
        if self.fixed_reply is not None:
            return self.fixed_reply
        intent, score = best_match(self.examples, self.asked[-1])
        return {"intents": [{"name": intent, "score": score}] if intent else []}


class TestHttp(ServiceBehaviour):
    stand_in = InHouseBot

    @pytest.fixture
    def train(self, entry, server):
        """The model trains nothing, so the bot's owner does."""

        def train(split, seed=0):
            rows = [row for row in split.train if row.intent in (split.candidates or [row.intent])]
            server.examples = examples_of(sorted(rows, key=lambda row: row.text))
            handle = ModelHandle("under-test", entry)
            handle.fit(split, seed)
            return handle

        return train


class TestTemplates:
    stand_in = InHouseBot
    awkward = 'say "a&b=c" #1 \\ ${BOT_TOKEN} ${text} {0} %s ../ é\nnext'

    def ask(self, entry, text, **settings):
        handle = ModelHandle("bot", entry.with_settings(settings))
        handle.fit(Split("bot", TRAIN), 0)
        return handle.predict([text])[0]

    def test_text_stays_text_in_a_body_and_a_query(self, entry, server):
        self.ask(entry, self.awkward, url=server.url + "/parse?q=${text}&v=1", query={"n": 2})

        assert server.asked == [self.awkward]
        assert server.requests[0].query == {"q": self.awkward, "v": "1", "n": "2"}

    def test_text_stays_text_in_a_form(self, entry, server):
        server.answer = lambda request: (
            server.requests.append(request) or (200, {"intents": []}, {})
        )

        self.ask(entry, self.awkward, body=None, form={"q": "${text}"})

        assert parse_qsl(server.requests[0].body.decode()) == [("q", self.awkward)]

    def test_each_query_has_an_id_of_its_own(self, run, server):
        run()

        assert len({request.json["session"] for request in server.requests}) == len(TEST)

    @pytest.mark.parametrize(
        ("reply", "settings", "expected"),
        [
            ({"intents": None}, {}, (None, 0)),
            ([], {"intent_path": "0.name"}, (None, 0)),
            ({"intents": [{"name": ""}]}, {}, (None, 0)),
            ({"intents": [{"name": "other"}]}, {"no_match": ["other"]}, (None, 0)),
            ({"intents": [{"name": "zoo"}]}, {"confidence_path": ""}, ("zoo", 1)),
            ({"intents": [{"name": "zoo", "score": 80}]}, {"confidence_scale": 100}, ("zoo", 0.8)),
        ],
    )
    def test_replies_are_read_by_their_paths(self, entry, server, reply, settings, expected):
        server.fixed_reply = reply

        assert self.ask(entry, "lions", **settings) == expected

    @pytest.mark.parametrize(
        ("reply", "status", "message"),
        [
            ({"error": "busy"}, 2, '{"error": "busy"}. Correct "intent_path"'),
            (b"null", 2, 'Correct "intent_path"'),
            ([], 2, 'Correct "intent_path"'),
            ({"intents": [{"name": {"id": 1}}]}, 2, 'Correct "intent_path"'),
            ({"intents": [{"name": "zoo"}]}, 2, 'Correct "confidence_path"'),
            ({"intents": [{"name": "zoo", "score": 80}]}, 2, 'Set "confidence_scale"'),
            (b"<html>Sign in</html>", 3, "the reply is not as documented"),
            ((200, b"{", {"Content-Length": 99}), 3, "the reply broke off"),
        ],
    )
    def test_any_other_reply_is_an_error(self, run, server, reply, status, message):
        server.fixed_reply = reply

        outcome = run(test=ONE_ROW)

        assert outcome.status == status
        assert message in outcome.err

    @pytest.mark.parametrize(
        ("settings", "message"),
        [
            ({"url": ""}, 'has no "url"'),
            ({"url": "localhost:80/parse"}, "is not a web address"),
            ({"url": "http://me:hunter22@127.0.0.1/"}, "holds a password"),
            ({"body": {"text": "{text}"}}, "has no ${text}"),
            ({"headers": {"X-Text": "${text}"}}, "can take the query only in"),
            ({"form": {"a": "b"}}, 'has both "body" and "form"'),
            ({"attempts": 0}, 'setting "attempts"'),
            ({"requests_per_minute": -1}, 'setting "requests_per_minute"'),
        ],
    )
    def test_a_faulty_template_is_refused_before_any_request(self, run, server, settings, message):
        outcome = run(**settings)

        assert (outcome.status, server.requests) == (2, [])
        assert message in outcome.err
        assert "hunter22" not in outcome.err

    def test_an_answer_outside_the_labels_is_kept_and_counted(self, run, server):
        server.fixed_reply = {"intents": [{"name": f"echo {SECRET}", "score": 1}]}

        outcome = run(test=ONE_ROW)

        assert outcome.result["provenance"]["details"]["answers_outside_labels"] == 1
        assert 'such as "echo [hidden]"' in outcome.err

    @pytest.mark.parametrize("name", [rb"\ud83d", rb"zoo\udc00"])
    def test_half_a_character_in_a_reply_is_a_clear_error(self, run, cli, server, name):
        reply = b'{"intents": [{"name": "%s", "score": 1}]}' % name
        server.fixed_reply = reply

        as_json = run(test=ONE_ROW)
        as_text = cli("run", "train.csv", "--test", "test.csv", "--model", "bot", "--save=s.json")

        assert (as_json.status, as_text.status) == (3, 3)
        assert "holds half of a character" in as_text.err

    def test_secrets_inside_the_url_are_hidden(self, run, server):
        server.fail("lions", 400)

        outcome = run(url=server.url + "/parse?api_key=written-in&t=${BOT_TOKEN}")

        assert "api_key=[hidden]&t=[hidden]" in outcome.err
        assert SECRET_CORE not in outcome.err

    def test_a_credential_with_a_line_break_is_not_shown(self, run, monkeypatch):
        monkeypatch.setenv("BOT_TOKEN", "first-half\nsecond-half")

        outcome = run()

        assert "BOT_TOKEN holds a line break" in outcome.err
        assert "half" not in outcome.err

    def test_a_redirect_is_not_followed(self, run, server):
        server.fixed_reply = (307, {}, {"Location": f"{server.url}/elsewhere"})

        assert "HTTP 307" in run().err
        assert len(server.requests) == 1


class TestRefusals:
    stand_in = InHouseBot

    @pytest.mark.parametrize("status", [400, 403, 413, 414, 422, 451])
    def test_a_row_of_refused_texts_does_not_end_the_run(self, run, server, status):
        server.fail("lions|loan|jazz", status)

        outcome = run()

        assert outcome.status == 0, outcome.err
        assert outcome.result["metrics"]["accuracy"] == 0.25

    def test_a_lone_refused_text_is_wrong_too(self, run, server):
        server.fail("lions", 400)

        outcome = run(test=ONE_ROW)

        assert outcome.status == 0, outcome.err
        assert outcome.result["metrics"]["accuracy"] == 0

    def test_a_refusal_that_passes_is_not_scored(self, run, server):
        server.fail("loan", 400, times=1)

        assert is_perfect(run())

    @pytest.mark.parametrize("answered", [0, 2])
    @pytest.mark.parametrize("status", [400, 403])
    def test_a_service_that_comes_to_refuse_everything_has_no_score(
        self, run, server, status, answered
    ):
        server.before_each_request = lambda request: (
            len(server.asked) == answered and server.fail(".", status)
        )

        outcome = run()

        assert (outcome.status, outcome.out) == (2, "")
        assert len(server.requests) <= answered + 2


def in_iso(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat()


class TestPace:
    stand_in = InHouseBot

    @pytest.fixture
    def times(self, server, clock):
        times = []
        server.before_each_request = lambda request: times.append(clock.now)
        return times

    def test_the_rate_is_limited(self, run, times):
        run(requests_per_minute=30)

        assert times == [0, 2, 4, 6, 8]

    def test_pauses_double_until_the_attempts_are_spent(self, run, server, times):
        server.fail("lions", 503)

        assert run(test=ONE_ROW, backoff_seconds=4).status == 3

        pauses = [later - earlier for earlier, later in pairwise(times)]
        assert pauses == pytest.approx([5, 9, 17], abs=1)

    def test_a_429_is_retried_for_longer_than_a_quotas_minute(self, run, server, times):
        server.fail(".", 429)

        outcome = run()

        assert outcome.status == 3
        assert "Check the quota" in outcome.err
        assert 60 < times[-1] <= 120

    def test_a_pause_that_ends_past_the_deadline_is_not_waited_for(self, run, server):
        server.fail("lions", 429, headers={"Retry-After": "900"})

        outcome = run()

        assert (outcome.status, len(server.requests)) == (3, 1)
        assert "It asks for a pause of 900 s" in outcome.err

    @pytest.mark.parametrize(
        "headers",
        [
            lambda moment: {"retry-after": formatdate(moment, usegmt=True)},
            lambda moment: {"Retry-After": round(moment)},
            lambda moment: {"Retry-After": 1, "retry-after-ms": 90_000},
            lambda moment: {"Retry-After": "inf", "x-ms-retry-after-ms": 90_000},
            lambda moment: {"RateLimit-Reset": 90},
            lambda moment: {"X-RateLimit-Reset-After": 90.0},
            lambda moment: {"X-Rate-Limit-Reset": moment},
            lambda moment: {"X-RateLimit-Reset": round(moment * 1e3)},
            lambda moment: {"X-RateLimit-Reset": round(moment * 1e6)},
            lambda moment: {"anthropic-ratelimit-tokens-reset": in_iso(moment)},
            lambda moment: {
                "x-ratelimit-remaining-requests": 499,
                "x-ratelimit-reset-requests": "23h59m",
                "x-ratelimit-remaining-tokens": 0,
                "x-ratelimit-reset-tokens": "1m29.5s500ms",
            },
        ],
    )
    def test_a_pause_is_waited_for_in_any_unit_and_spelling(self, run, server, times, headers):
        note_time = server.before_each_request

        def throttle(request):
            if not times:
                server.fail("lions", 429, times=1, headers=headers(time.time() + 90))
            note_time(request)

        server.before_each_request = throttle

        assert is_perfect(run(test=ONE_ROW))
        assert times[1] - times[0] == pytest.approx(90, abs=5)

    def test_a_quotas_reset_does_not_stop_the_retry_of_another_failure(self, run, server):
        server.fail("lions", 503, times=1, headers={"X-RateLimit-Reset": time.time() + 86_400})

        assert is_perfect(run(test=ONE_ROW))

    @pytest.mark.parametrize("pause", ["soon", "inf", "-3", "Fri, 01 Jan 99999 00:00:00 GMT"])
    def test_a_pause_that_cannot_be_read_leaves_the_usual_backoff(self, run, server, times, pause):
        server.fail("lions", 429, times=1, headers={"Retry-After": pause})

        assert is_perfect(run(test=ONE_ROW))
        assert times[1] - times[0] < 1

    def test_a_request_with_no_reply_meets_its_deadline(self, run, server):
        released = threading.Event()
        server.before_each_request = lambda request: released.wait(30)
        server.fixed_reply = b""

        outcome = run(test=ONE_ROW, timeout_seconds=0.02, attempts=1)
        released.set()

        assert outcome.status == 3
        assert "no reply" in outcome.err

    def test_it_gives_up_on_a_service_that_fails_everything(self, run, server):
        server.fail(".", 500)

        outcome = run(attempts=1)

        assert len(server.requests) == 3
        assert "With 5 of 5 texts unanswered" in outcome.err


class TestStoredReplies:
    stand_in = InHouseBot

    @pytest.fixture
    def fail_once(self, run, server):
        def fail_once(text="snow please", **options):
            server.fail(text, 500)
            assert run(**options).status == 3
            answered = list(server.asked)
            server.faults.clear()
            server.asked.clear()
            return answered

        return fail_once

    def test_a_live_bot_is_asked_afresh_on_every_run(self, run, server):
        assert is_perfect(run())
        del server.examples["zoo"]

        assert run().result["metrics"]["accuracy"] == 0.75

    def test_a_bot_that_fails_a_request_and_then_breaks_is_red(self, run, server, fail_once):
        fail_once()
        del server.examples["zoo"]

        assert run().result["metrics"]["accuracy"] == 0.75

    def test_a_bot_with_a_revision_is_not_paid_twice(self, run, server, fail_once):
        fail_once(revision="v1")

        assert is_perfect(run(revision="v1"))
        assert server.asked == ["snow please"]

    def test_a_resumed_run_says_so_and_the_next_starts_afresh(self, run, server, fail_once):
        fail_once()

        assert "4 answers come from an unfinished run" in run(resume_minutes=60).err
        del server.examples["zoo"]
        assert run(resume_minutes=60).result["metrics"]["accuracy"] == 0.75

    def test_dropping_the_failed_row_also_ends_the_unfinished_run(self, run, server, fail_once):
        fail_once()

        run(test=TEST[:3], resume_minutes=60)
        assert server.asked == []
        run(test=TEST[:3], resume_minutes=60)
        assert len(server.asked) == 3

    def test_an_old_unfinished_run_is_not_resumed(self, run, server, fail_once):
        fail_once()

        run(resume_minutes=1e-9)
        assert len(server.asked) == len(TEST)
        run(resume_minutes=60)
        assert len(server.asked) == 2 * len(TEST)

    @pytest.mark.parametrize("text", ["zoo lions", "bank loan", "music jazz"])
    def test_a_rerun_over_folds_repeats_no_answered_text(self, run, server, fail_once, text):
        answered = fail_once(text, test=None)

        assert is_perfect(run(test=None, resume_minutes=60))
        assert sorted(answered + server.asked) == sorted(row.text for row in TRAIN)

    def test_a_revision_keeps_answers_until_it_changes(self, run, server):
        run(revision="v1", test=TEST[:4])
        run(revision="v1")
        assert len(server.asked) == len(TEST)

        run(revision="v2")
        assert len(server.asked) == 2 * len(TEST)

    def test_a_variable_that_chooses_the_bot_is_part_of_the_key(self, run, server, monkeypatch):
        for tenant in ("first", "second"):
            monkeypatch.setenv("TENANT", tenant)
            run(revision="v1", query={"tenant": "${TENANT}"})

        assert len(server.asked) == 2 * len(TEST)

    def test_a_reply_cut_short_by_a_crash_is_asked_again(self, run, server, fail_once, cache):
        fail_once()
        (path,) = cache.glob("replies/*.jsonl")
        path.write_bytes(path.read_bytes()[:-20])

        assert is_perfect(run(resume_minutes=60))
        assert server.asked == ["snow please", "gibberish"]
