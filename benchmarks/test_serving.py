"""`serve` under wrk on the loopback address, against `predict --file` in the same run."""

import json
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib.util import find_spec

import psutil
import pytest

import intentbench
from benchmarks.processes import start_python
from intentbench.core.errors import MissingExtraError
from intentbench.data.logs import stream_log
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry

SPLIT = "banking77/10-shot"
CONNECTIONS = 32
WARM_UP_SECONDS, MEASURED_SECONDS = 10, 20
SECONDS_TO_START = 120
# Of the memory that the server holds once it is warm.
MOST_GROWTH = 0.05
# Each request carries the next of the bodies, so no batch holds a text twice.
WRK_SCRIPT = """
local requests, sent = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    local headers = {["Content-Type"] = "application/json"}
    requests[#requests + 1] = wrk.format("POST", nil, headers, body)
  end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"rate": %f, "errors": %d, "median_ms": %f, "p99_ms": %f}\\n',
    1e6 * summary.requests / summary.duration,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
"""


@pytest.mark.parametrize("name", [target_case(bundled_registry(), "serving-rate")])
def test_the_server_keeps_up_with_a_batch(name, bench, tmp_path, monkeypatch):
    if not shutil.which("wrk"):
        pytest.skip("it needs wrk")
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise MissingExtraError("This benchmark", "serve")
    monkeypatch.delenv("INTENTBENCH_TOKEN", raising=False)
    intentbench.train(SPLIT, tmp_path / "bot")
    texts = [" ".join(row.text.split()) for row in intentbench.load_split(SPLIT).test]
    # The test set is sorted by intent, and traffic is not.
    random.Random(0).shuffle(texts)

    batch_rate = _batch_rate(tmp_path, texts)
    with _serving(tmp_path) as (url, process):
        warm_up = _load(tmp_path, url, texts, WARM_UP_SECONDS)
        before = process.memory_info().rss
        served = _load(tmp_path, url, texts, MEASURED_SECONDS)
        after = process.memory_info().rss

    print(f"Batch: {batch_rate:.0f} a second. Served: {served}")
    print(f"Memory: {before / 1e6:.0f} MB when warm, and {after / 1e6:.0f} MB at the end.")
    assert warm_up["errors"] + served["errors"] == 0
    assert after <= (1 + MOST_GROWTH) * before
    bench.target(name, served["rate"] / batch_rate)


def _batch_rate(folder, texts):
    """Messages a second, from the end of the first batch, so that start-up does not count."""
    log = folder / "log.txt"
    log.write_text("\n".join(texts * 2), encoding="utf-8")
    command = "-m", "intentbench", "predict", folder / "bot", "--file", log
    with start_python(folder / "cache", *command) as process:
        # The first line is a header.
        times = [time.perf_counter() for _ in process.stdout][1:]
    assert (process.returncode, len(times)) == (0, 2 * len(texts))
    first = next(stream_log(log, intentbench.ReadOptions()))
    return (len(times) - len(first)) / (times[-1] - times[len(first) - 1])


@contextmanager
def _serving(folder):
    log = folder / "server.log"
    command = [sys.executable, "-m", "intentbench", "serve", folder / "bot", "--port=0"]
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as process:
        try:
            deadline = time.monotonic() + SECONDS_TO_START
            while not (url := re.search(r"http://127\.0\.0\.1:\d+(?=\n)", log.read_text())):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, "the server did not start"
                time.sleep(0.1)
            yield url[0], psutil.Process(process.pid)
            process.send_signal(signal.SIGTERM)
            assert process.wait(30) == 0
        finally:
            process.kill()


def _load(folder, url, texts, seconds):
    script, bodies = folder / "parse.lua", folder / "bodies.jsonl"
    script.write_text(WRK_SCRIPT)
    bodies.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    flags = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=5s", "-s", script]
    command = ["wrk", *flags, f"{url}/model/parse", "--", bodies]
    output = subprocess.check_output(command, text=True, timeout=seconds + 30)
    return json.loads(output.splitlines()[-1])
