from concurrent.futures import ThreadPoolExecutor
from time import sleep

import pytest
from threadpoolctl import ThreadpoolController

from intentbench.support import hardware
from intentbench.support.hardware import on_each_core, one_blas_thread


@pytest.fixture
def threads():
    """Gives BLAS two threads, and returns a function that tells how many it has."""
    libraries = ThreadpoolController().select(user_api="blas")
    if not libraries.info():
        pytest.skip("This numpy's BLAS cannot be limited.")
    # Another test may have loaded scipy's own BLAS since the libraries were first listed.
    hardware._libraries.cache_clear()
    # Only one live thread may set the limit, so this one is set from a thread that then ends.
    with ThreadPoolExecutor(1) as pool:
        limit = pool.submit(libraries.limit, limits=2).result()
    yield lambda: {each["num_threads"] for each in libraries.info()}
    with ThreadPoolExecutor(1) as pool:
        pool.submit(limit.restore_original_limits).result()


def test_the_limit_holds_inside_and_is_lifted_after_an_error(threads):
    with pytest.raises(ValueError, match=r"^\{1\}$"), one_blas_thread():
        raise ValueError(threads())

    assert threads() == {2}


def test_threads_that_overlap_leave_no_limit_behind(threads):
    def work(seconds):
        with one_blas_thread():
            sleep(seconds)
            return threads()

    with ThreadPoolExecutor(2) as pool:
        inside = list(pool.map(work, [0.02, 0.05]))

    assert (inside, threads()) == ([{1}, {1}], {2})


def test_work_that_is_shared_out_can_share_out_more(threads):
    def inner(number):
        return number, threads()

    def outer(count):
        return list(on_each_core(inner, range(count)))

    assert list(on_each_core(outer, [2, 3])) == [[(n, {1}) for n in range(c)] for c in (2, 3)]
    assert threads() == {2}
