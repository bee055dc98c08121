import signal
import time

import pytest

from intentbench.support.interrupts import MESSAGE, interrupts_held, prompt_interrupts


class PressesCtrlCWhenFreed:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


def work_after_a_finaliser():
    PressesCtrlCWhenFreed()
    for _ in range(1000):
        time.sleep(0.01)


@pytest.fixture(autouse=True)
def _ctrl_c_as_in_a_terminal():
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def test_ctrl_c_in_a_finaliser_is_not_lost(capfd):
    with pytest.raises(KeyboardInterrupt), prompt_interrupts():
        work_after_a_finaliser()

    assert capfd.readouterr().err.strip() == MESSAGE


def test_a_held_ctrl_c_arrives_after_its_block():
    finished = []

    def start():
        with interrupts_held():
            signal.raise_signal(signal.SIGINT)
            finished.append(True)

    with pytest.raises(KeyboardInterrupt):
        start()

    assert finished
