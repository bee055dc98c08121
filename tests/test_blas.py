from concurrent.futures import ThreadPoolExecutor
from time import sleep

import pytest
from threadpoolctl import ThreadpoolController

from intentbench.support import blas
from intentbench.support.blas import one_blas_thread


@pytest.fixture
def threads():
    """Gives BLAS two threads, and returns a function that tells how many it has."""
    libraries = ThreadpoolController().select(user_api="blas")
    if not libraries.info():
        pytest.skip("This numpy's BLAS cannot be limited.")
    # Another test may have loaded scipy's own BLAS since the libraries were first listed.
    blas._libraries.cache_clear()
    with libraries.limit(limits=2):
        yield lambda: {each["num_threads"] for each in libraries.info()}


def test_the_limit_holds_inside_and_is_lifted_after_an_error(threads):
    inside = []
    with pytest.raises(ZeroDivisionError), one_blas_thread():
        inside.append(threads())
        raise ZeroDivisionError

    assert (inside, threads()) == ([{1}], {2})


def test_threads_that_overlap_leave_no_limit_behind(threads):
    def work(seconds):
        with one_blas_thread():
            sleep(seconds)
            return threads()

    with ThreadPoolExecutor(2) as pool:
        inside = list(pool.map(work, [0.02, 0.05]))

    assert (inside, threads()) == ([{1}, {1}], {2})
