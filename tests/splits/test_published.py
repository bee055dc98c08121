"""The public splits have the sizes that their sources give."""

import pytest

from intentbench import load_split
from intentbench.core.errors import DataWarning
from intentbench.splits.named import difficult_set
from intentbench.splits.pairs import entailment_pairs

pytestmark = [
    pytest.mark.usefixtures("mirror"),
    pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning"),
]


def in_and_out(rows):
    outside = sum(row.intent is None for row in rows)
    return len(rows) - outside, outside


@pytest.mark.parametrize(
    ("name", "intents", "train", "test"),
    [
        ("sofmattress", 21, (328, 0), (231, 166)),
        ("sofmattress/subset", 21, (180, 0), (231, 166)),
        ("curekart", 28, (600, 0), (452, 539)),
        ("curekart/subset", 28, (413, 0), (452, 539)),
        ("powerplay11", 59, (471, 0), (275, 708)),
        ("powerplay11/subset", 59, (261, 0), (275, 708)),
        ("clinc150", 150, (15_000, 100), (4500, 1000)),
        ("clinc150/zhang-5-shot/difficult", 150, (750, 0), (750, 0)),
        ("clinc150/3-shot", 150, (450, 0), (4500, 1000)),
        ("banking77", 77, (10_003, 0), (3080, 0)),
        ("banking77/zhang-10-shot/difficult", 77, (770, 0), (770, 0)),
        ("hwu64", 64, (9960, 0), (1076, 0)),
        ("hwu64/zhang-5-shot/difficult", 64, (320, 0), (620, 0)),
        ("snips", 7, (13_084, 0), (700, 0)),
        ("atis", 21, (4478, 0), (893, 0)),
    ],
)
def test_sizes(name, intents, train, test):
    split = load_split(name)

    assert (len(split.intents), in_and_out(split.train)) == (intents, train)
    assert in_and_out(split.test) == test
    if name != "atis":
        assert {row.intent for row in split.test} <= {*split.intents, None}


@pytest.mark.parametrize("shots", [1, 5])
@pytest.mark.parametrize(
    ("dataset", "seen", "novel", "seen_rows", "fsid_rows", "gfsid_rows", "last_novel"),
    [
        ("snips", 4, 3, 6293, 1164, 2688, "rate book"),
        ("nlue", 48, 16, 6393, 274, 1873, "transport taxi"),
        ("atis", 12, 4, 3485, 76, 1825, "meal"),
        ("banking77", 50, 27, 5638, 1544, 4389, "topping_up_by_card"),
        ("clinc150", 100, 50, 9995, 2500, 7500, "translate"),
    ],
)
def test_seen_novel_sizes(
    shots, dataset, seen, novel, seen_rows, fsid_rows, gfsid_rows, last_novel
):
    fsid, gfsid = (load_split(f"{dataset}/kumar-{shots}-shot/{t}") for t in ("fsid", "gfsid"))

    assert (len(fsid.novel), fsid.novel[-1]) == (novel, last_novel)
    assert (len(fsid.train), len(fsid.supports)) == (seen_rows + novel * shots, seen * shots)
    assert (len(fsid.test), len(fsid.candidates)) == (fsid_rows, novel)
    assert (len(gfsid.test), len(gfsid.candidates)) == (gfsid_rows, seen + novel)
    assert not {row.text for row in gfsid.test} & {row.text for row in fsid.train + fsid.supports}


def test_atis_is_drawn_from_the_authors_copy():
    """Another copy gives the same intents and counts, so only the rows tell them apart."""
    split = load_split("atis/kumar-5-shot")

    supports = {row.text for row in split.train if row.intent == "abbreviation"}

    assert supports > {"explain meal codes sd d", "what is fare code q"}


@pytest.mark.parametrize(("dataset", "pairs"), [("atis", 10_535), ("clinc150", 42_485)])
def test_pair_counts_match_the_authors_code(dataset, pairs):
    split = load_split(f"{dataset}/kumar-5-shot")
    intents = [row.intent for row in split.train]

    assert len(entailment_pairs(intents, split.novel, novel_ratio=float("inf"))) == pairs


@pytest.mark.parametrize(("dataset", "k"), [("clinc150", 5), ("banking77", 10), ("hwu64", 10)])
def test_the_builder_recovers_the_released_difficult_set(dataset, k):
    full, released = load_split(dataset), load_split(f"{dataset}/full/difficult").test

    built = difficult_set([*full.train, *full.validation], full.test, k)

    assert len(built) == len(released)
    assert sum(row in set(built) for row in released) >= 0.99 * len(released)


def test_a_draw_names_the_intents_that_fall_short():
    with pytest.warns(DataWarning, match=r"fewer than 5 rows.*\(1\)"):
        load_split("powerplay11/5-shot")


def test_the_builders_work_on_data_with_no_entry_for_them(encoder):
    full = load_split("example")

    assert set(load_split("example/subset").train) < set(full.train)
    assert len(load_split("example/kumar-5-shot-novel-3/fsid").candidates) == 3
    assert len(load_split("example/full/difficult").test) == 5 * len(full.intents)
