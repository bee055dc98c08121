"""Made-up texts that show how large an encoder's values get. They come from no dataset.

Changing them changes the int8 encoder, so raise `INT8_RECIPE` too.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

MESSAGES = """\
?
no
thanks!!!
ok, bye :)
20% off
#48213-B
hello there
what is this
STOP SENDING THESE
yes, that one please
is it going to snow tomorrow?
who wrote that song
turn the heating down a bit
I can't log in any more.
why was I charged $14.99 twice?
my parcel still hasn't come
how do you say "river" in Polish
remind me at 6:45 am to call mum
do you have these in a size 9
wat time do u close on sunday
I'd like to speak to a human, not a robot
please cancel everything and give me my money back
write to me at someone@example.com
are there any trains from Leeds to York after ten
which of the two plans is cheaper for a family of four?
my knee has been hurting since last week, what should I do
you have been no help at all and I am very angry
the screen goes black whenever I open the settings page
could you tell me how many eggs go into a lemon cake
we're moving house on 3 March, so our address will change\
""".splitlines()
# Tokens from all over the vocabulary stand for other topics: how many texts of each length.
SCATTERED = {1: 24, 3: 16, 8: 12, 40: 2}
LONGEST = 128


def sample_batches(tokenizer: Tokenizer) -> Iterator[NDArray[np.int64]]:
    """Batches of token ids, with no padding."""
    encodings = tokenizer.encode_batch([*MESSAGES, " ".join(MESSAGES)])
    by_length = defaultdict(list)
    for *ids, end in (each.ids for each in encodings):
        by_length[len(ids)].append([*ids[: LONGEST - 1], end])
    yield from (np.array(batch, dtype=np.int64) for batch in by_length.values())

    start, *_, end = encodings[0].ids
    used = 0
    for length, count in SCATTERED.items():
        # Steps of the golden ratio spread evenly, and are the same in every release of numpy.
        spread = np.arange(used, used := used + length * count) * (5**0.5 - 1) / 2 % 1
        tokens = (tokenizer.get_vocab_size() * spread).astype(np.int64).reshape(count, length)
        yield np.pad(tokens, ((0, 0), (1, 1)), constant_values=(start, end))
