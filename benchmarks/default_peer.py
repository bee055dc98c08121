"""What most people would write: sentence-transformers under logistic regression.

As a script, it trains and scores on the split that it is given.
"""

import sys

from intentbench import load_split

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Peer:
    def __init__(self, rows):
        from sentence_transformers import SentenceTransformer
        from sklearn.linear_model import LogisticRegression

        rows = [row for row in rows if row.intent]
        self.encoder = SentenceTransformer(ENCODER, device="cpu")
        vectors = self.encoder.encode([row.text for row in rows])
        self.head = LogisticRegression(C=30, max_iter=1000).fit(vectors, [r.intent for r in rows])

    def predict(self, texts):
        return self.head.predict(self.encoder.encode(texts))


if __name__ == "__main__":
    split = load_split(sys.argv[1])
    guesses = Peer(split.train).predict([row.text for row in split.test])
    print(sum(guess == row.intent for guess, row in zip(guesses, split.test, strict=True)))
