"""Models that let a test see what the harness does with one."""

from dataclasses import dataclass

TRAININGS = []


@dataclass
class WordVoter:
    """Answers with the intent of the training text that shares the most words."""

    confidence: float = 0.9

    def fit(self, texts, intents, *, seed):
        TRAININGS.append((list(texts), list(intents), seed))
        self.examples = [(set(text.split()), i) for text, i in zip(texts, intents, strict=True)]

    def predict(self, texts):
        return [
            (
                max(self.examples, key=lambda each: len(each[0] & set(text.split())))[1],
                self.confidence,
            )
            for text in texts
        ]


class CandidateVoter(WordVoter):
    def predict(self, texts, candidates=None):
        voter = WordVoter()
        voter.examples = [each for each in self.examples if each[1] in (candidates or each[1:])]
        return voter.predict(texts)


@dataclass
class Broken:
    fault: str

    def fit(self, texts, intents, *, seed):
        if self.fault == "crash":
            raise RuntimeError("the loss is NaN")
        if self.fault == "memory":
            raise MemoryError

    def predict(self, texts):
        return {"short": [], "nan": [("zoo", float("nan"))], "number": [(3, 0.5)]}[self.fault]
