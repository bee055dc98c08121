"""Processes that are killed, interrupted, or share a cache."""

import os
import signal

from tests.processes import results_of, wait_until

SLOW = ("--set", "seconds=600", "--set", "slow_from=1")


def test_processes_that_share_a_cache_train_nothing_twice(lab):
    runs = [lab.start_run("--seeds", 4, "--set", "seconds=0.5") for _ in range(3)]

    first, *others = (results_of(run)[0]["metrics"] for run in runs)

    assert others == [first, first]
    assert lab.seeds() == [0, 1, 2, 3]


def test_a_killed_trainer_hands_over_to_the_process_that_waits_for_it(lab):
    flags = ("--seeds", 2, "--set", "seconds=2", "--set", "slow_from=1")
    killed = lab.start_run(*flags)
    wait_until(lambda: lab.seeds() == [0, 1])
    killed.send_signal(signal.SIGSTOP)
    waiting = lab.start_run(*flags)
    assert "Waiting for another process" in waiting.stderr.readline()

    killed.kill()

    assert results_of(waiting)[0]["seeds"] == 2
    assert (lab.seeds(), lab.seeds("ended")) == ([0, 1, 1], [0, 1])


def test_ctrl_c_stops_a_training_and_keeps_what_was_finished(lab):
    run = lab.start_run(*SLOW, "--seeds", 2)
    wait_until(lambda: lab.seeds() == [0, 1])

    os.killpg(run.pid, signal.SIGINT)

    message = run.communicate(timeout=60)[1]
    assert (run.returncode, message.strip()[:12]) == (130, "Interrupted.")
    assert "Traceback" not in message
    assert lab.run(*SLOW)["cached"]


def test_ctrl_c_in_generated_code_is_reported_too(lab):
    # An import runs such code whenever it defines a dataclass or a named tuple.
    (lab.folder / "probe.py").write_text('exec("import signal; signal.raise_signal(2)")')

    run = lab.start_run()

    message = run.communicate(timeout=60)[1]
    # Python may then end itself by the signal, which a shell shows as 130 too.
    assert run.returncode in (130, -signal.SIGINT)
    assert (message.strip()[:12], "Traceback" in message) == ("Interrupted.", False)
