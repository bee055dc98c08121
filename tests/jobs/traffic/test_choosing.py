import numpy as np

from intentbench.encoders.encoder import unit
from intentbench.jobs.traffic.sampling import AnsweredLog, choose_for_training


def test_the_choice_spreads_over_wordings_that_are_common_new_and_near_an_intent():
    random, axes = np.random.default_rng(0), np.eye(8)
    kinds = {
        "covered": (axes[0], 30),
        "common": (axes[0] + 1.5 * axes[2], 30),
        "also": (axes[1] + 1.5 * axes[3], 30),
        "unrelated": (axes[4] - 0.1 * axes[0] - 0.1 * axes[1], 30),
    }
    points = {
        f"{kind} {number}": centre + 0.03 * random.normal(size=8)
        for kind, (centre, count) in kinds.items()
        for number in range(count)
    }
    log = AnsweredLog.of(list(points), dict.fromkeys(points, ("a", 0.5)), {"common 0"})
    vectors = unit(np.array([points[text] for text in log.texts], dtype=np.float32))

    def choose(size):
        chosen = choose_for_training(log, vectors, axes[:2].astype(np.float32), ["a", "b"], size)
        return [log.texts[number] for number in chosen]

    assert {text.split()[0] for text in choose(2)} == {"common", "also"}
    assert sorted(choose(500)) == sorted(set(points) - {"common 0"})
