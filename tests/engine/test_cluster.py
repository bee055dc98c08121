"""Against a real scheduler and worker processes, on loopback."""

import json
import os
import signal
import socket

import psutil
import pytest

from tests.processes import results_of, wait_until

distributed = pytest.importorskip("distributed", reason="it needs the cluster extra")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
FLOORS = """
[floors]
low = { model = "probe", split = "example", seeds = 2, minimum = 0.0 }
high = { model = "probe", split = "example/5-shot", seeds = 2, minimum = 0.9 }
"""


class Farm:
    """Each worker has its own folder and cache, and none has the project's code."""

    def __init__(self, lab, folders, *flags, **environment):
        self._lab, self._folders = lab, folders
        self._environment = environment | {"DASK_LOGGING__DISTRIBUTED": "error"}
        file = folders.mktemp("scheduler") / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", 0, "--scheduler-file", file, *flags)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def hire(self, **flags_by_name):
        for name, flags in flags_by_name.items():
            self._start("worker", self.address, "--nthreads", 1, "--no-nanny", *flags, name=name)

    def wait_for(self, count):
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)

    def _start(self, role, *flags, name="scheduler"):
        home = self._folders.mktemp(name)
        own = {"PROBE_HOST": name, "INTENTBENCH_CACHE": str(home / "cache")}
        return self._lab.start(
            "dask", role, *flags, *LOOPBACK, cwd=home, **own, **self._environment
        )


@pytest.fixture
def farm(lab, tmp_path_factory):
    return Farm(lab, tmp_path_factory)


def scores(results):
    return [(each["metrics"], each["spread"], each["intents"]) for each in results]


def test_results_equal_a_serial_runs_and_are_kept_at_home(lab, farm, tmp_path):
    farm.hire(a=(), b=())
    farm.wait_for(2)
    flags = ("example/5-shot", "--model", "tfidf", "--seeds", 4)

    shared_out = results_of(lab.start_run(*flags, "--cluster", farm.address))
    again = results_of(lab.start_run(*flags))

    assert lab.seeds() == [0, 1, 2, 3]
    assert {event.host for event in lab.events()} == {"a", "b"}
    assert [each["cached"] for each in shared_out + again] == [False, False, True, True]
    serial = results_of(lab.start_run(*flags, INTENTBENCH_CACHE=str(tmp_path / "other")))
    assert scores(shared_out) == scores(serial)


def test_workers_get_the_users_rows_and_each_edit_of_their_code(lab, farm, tmp_path):
    farm.hire(a=())
    rows = "".join(f"text {number},intent_{number % 3}\n" for number in range(30))
    (tmp_path / "bot.csv").write_text(f"text,intent\n{rows}")
    code = tmp_path / "probe.py"

    first = lab.run("bot.csv", "--cluster", farm.address)
    code.write_text(code.read_text().replace("draw.choice(self.intents)", "self.intents[0]"))
    edited = lab.run("bot.csv", "--cluster", farm.address)

    assert [event.host for event in lab.events()] == ["a"] * 10
    assert sorted(each["recall"] for each in edited["intents"]) == [0, 0, 1]
    assert first["intents"] != edited["intents"]


def test_a_dead_workers_case_runs_elsewhere(lab, farm):
    farm.hire(a=(), b=())
    run = lab.start_run("--set", "seconds=2", "--cluster", farm.address)

    [first] = wait_until(lab.events)
    os.kill(first.pid, signal.SIGKILL)

    assert results_of(run)[0]["n_test"] == 90
    assert [event.host for event in lab.events("ended")] == [{"a": "b", "b": "a"}[first.host]]


def test_gpu_cases_go_to_gpu_workers_if_there_are_any(lab, farm):
    def hosts(seconds):
        lab.log.write_text("")
        flags = ("--seeds", 3, "--set", f"seconds={seconds}", "--cluster", farm.address)
        assert lab.finish("intentbench", "run", "--model", "gpu-probe", *flags).ret == 0
        return [event.host for event in lab.events()]

    farm.hire(cpu=())
    assert hosts(0.0) == ["cpu"] * 3
    farm.hire(gpu=("--resources", "GPU=1"))
    farm.wait_for(2)
    assert hosts(0.5) == ["gpu"] * 3


def test_a_crash_is_an_error_and_a_file_that_workers_lack_is_read_here(lab, farm, tmp_path):
    farm.hire(a=())
    (tmp_path / "notes.txt").write_text("only the client has this")

    crashed = lab.start_run("--set", "crashes=true", "--cluster", farm.address)
    assert "On a worker" in (message := crashed.communicate()[1])
    lab.run("--set", "notes=notes.txt", "--cluster", farm.address)

    assert (crashed.returncode, "Traceback" in message) == (2, False)
    assert [event.host for event in lab.events()] == ["a", "client"]


def test_a_lost_scheduler_is_a_clear_error_and_what_finished_is_kept(lab, farm):
    farm.hire(a=())
    flags = ("--set", "seconds=600", "--set", "slow_from=1")
    lab.run(*flags, "--cluster", farm.address)
    run = lab.start_run(*flags, "--seeds", 2, "--cluster", farm.address)

    wait_until(lambda: lab.seeds() == [0, 1])
    farm.scheduler.kill()

    message = run.communicate(timeout=120)[1]
    assert (run.returncode, "scheduler" in message, "Traceback" in message) == (3, True, False)
    assert lab.run(*flags)["cached"]


def test_pytest_judges_here_what_the_workers_train(lab, farm):
    farm.hire(a=())
    lab.configure(FLOORS)

    result = lab.pytest("--ib-cluster", farm.address, "-n", 2)

    result.assert_outcomes(passed=1, failed=1)
    assert [event.host for event in lab.events()] == ["a"] * 4


def test_a_local_cluster_listens_on_loopback_and_ends_with_ctrl_c(lab):
    flags = ("--set", "seconds=600", "--set", "slow_from=1")
    lab.run(*flags, "--cluster", "local")
    run = lab.start_run(*flags, "--seeds", 2, "--cluster", "local")
    wait_until(lambda: lab.seeds() == [0, 1])
    family = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
    sockets = [each for process in family for each in process.net_connections()]

    os.killpg(run.pid, signal.SIGINT)

    message = run.communicate(timeout=120)[1]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert (run.returncode, "Traceback" in message) == (130, False)
    assert not psutil.pid_exists(lab.events()[-1].pid)
    assert lab.run(*flags)["cached"]


def test_ctrl_c_while_a_local_cluster_starts_gives_no_traceback(lab):
    run = lab.start_run("--set", "seconds=600", "--cluster", "local")
    wait_until(lambda: len(psutil.Process(run.pid).children()) > 1)

    os.killpg(run.pid, signal.SIGINT)

    message = run.communicate(timeout=120)[1]
    assert (run.returncode, "Traceback" in message) == (130, False)


def test_a_held_ctrl_c_arrives_after_its_block():
    from intentbench.engine.cluster import interrupts_held

    finished = []

    def start():
        with interrupts_held():
            signal.raise_signal(signal.SIGINT)
            finished.append(True)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            start()
    finally:
        signal.signal(signal.SIGINT, earlier)

    assert finished


def test_tls_admits_only_those_with_the_certificate(lab, tmp_path_factory):
    pytest.importorskip("cryptography")
    keys = distributed.Security.temporary()
    pem = tmp_path_factory.mktemp("tls") / "cluster.pem"
    pem.write_text(keys.tls_client_key + keys.tls_client_cert)
    roles = ("CA_FILE", "SCHEDULER__CERT", "WORKER__CERT", "CLIENT__CERT")
    tls = {f"DASK_DISTRIBUTED__COMM__TLS__{role}": str(pem) for role in roles}
    farm = Farm(lab, tmp_path_factory, "--protocol", "tls", **tls)
    farm.hire(a=())

    refused = lab.finish("intentbench", "run", "--model", "probe", "--cluster", farm.address)
    lab.run("--cluster", farm.address, **tls)

    assert (refused.ret, farm.address[:6]) == (2, "tls://")
    assert [event.host for event in lab.events()] == ["a"]


def test_an_address_with_no_scheduler_is_a_clear_error(cli, monkeypatch):
    monkeypatch.setattr("intentbench.engine.cluster.SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        silent = cli("run", "--cluster", f"127.0.0.1:{unanswered.getsockname()[1]}")
    misspelt = cli("run", "--cluster", "tpc://127.0.0.1:1")

    assert (silent.status, "Cannot reach a Dask scheduler" in silent.err) == (3, True)
    assert (misspelt.status, "tcp://HOST:8786" in misspelt.err) == (2, True)


def test_results_that_may_not_be_cached_still_come_from_the_workers(lab, farm, cache):
    farm.hire(a=())
    flags = ("--seeds", 2, "--no-cache", "--cluster", farm.address)

    results = [lab.run(*flags), lab.run(*flags)]

    assert [each["cached"] for each in results] == [False, False]
    assert sorted((e.seed, e.host) for e in lab.events()) == [(0, "a")] * 2 + [(1, "a")] * 2
    assert not list(cache.glob("results/*"))
