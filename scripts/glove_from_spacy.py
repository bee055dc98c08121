"""Prints an unpacked spaCy model's vectors for the words of some splits, as a GloVe text file.

python scripts/glove_from_spacy.py MODEL_FOLDER SPLIT... > glove.txt

It needs spaCy. The episodic models read a file's first 50,000 words, and spaCy lists its words in
no useful order, so only those that the splits use are written.
"""

import sys
from pathlib import Path

from spacy.vocab import Vocab

import intentbench

if __name__ == "__main__":
    folder, *names = sys.argv[1:]
    vocab = Vocab().from_disk(Path(folder) / "vocab")
    splits = map(intentbench.load_split, names)
    texts = [row.text for each in splits for row in (*each.train, *each.supports, *each.test)]
    words = {"null"} | {word for text in texts for word in f"{text} {text.lower()}".split()}
    sys.stdout.reconfigure(encoding="utf-8")
    for word in filter(vocab.has_vector, sorted(words)):
        print(word, *(f"{value:.5g}" for value in vocab.get_vector(word).tolist()))
