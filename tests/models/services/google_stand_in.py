"""What the stand-ins for Dialogflow ES and CX share."""

import uuid

from tests.models.services.loopback import Loopback, best_match, require, route

PROJECT = "projects/demo"
EMPTY = {"@type": "type.googleapis.com/google.protobuf.Empty"}


class Google(Loopback):
    variable = "GOOGLE_OAUTH_ACCESS_TOKEN"
    polls_to_train, training_fails = 2, False

    def __init__(self):
        super().__init__()
        self.bots = {}
        self.operations = {}
        self.sessions = set()

    def settings(self):
        return {"url": self.url, "project": "demo"}

    def bot(self, key):
        require(key in self.bots, "No DesignTimeAgent found", 404)
        return self.bots[key]

    def operation(self, finish, polls=1):
        name = f"{PROJECT}/operations/{uuid.uuid4().hex}"
        self.operations[name] = [polls, finish]
        return {"name": name}

    def training(self, bot):
        def finish():
            if self.training_fails:
                return {"error": {"code": 13, "message": "out of cheese"}}
            bot["trained"] = True
            return None

        return self.operation(finish, self.polls_to_train)

    @route("GET", r"/v[23]/(.+/operations/\w+)")
    def poll(self, request, name):
        self.operations[name][0] -= 1
        polls, finish = self.operations[name]
        if polls > 0:
            return {"name": name}
        return {"name": name, "done": True} | (finish() or {"response": EMPTY})

    def page(self, request, kind, items, size):
        start = int(request.query.get("pageToken") or 0)
        more = {"nextPageToken": str(start + size)} if items[start + size :] else {}
        return {kind: items[start : start + size], **more}

    def add_intent(self, bot, parent, intent):
        name = intent["displayName"]
        require(len(name) <= 100, "The name is too long")
        require(all(name != each["displayName"] for each in bot["intents"]), "The name is in use")
        require(len(bot["intents"]) < 2000, "Too many intents")
        require(len(phrases_of(intent)) <= 2000, "Too many phrases")
        require(all(0 < len(text) <= 768 for text in phrases_of(intent)), "Bad phrase")
        bot["intents"].append(intent | {"name": f"{parent}/intents/{uuid.uuid4().hex}"})
        return bot["intents"][-1]

    def match(self, bot, intents, session, text):
        """The intent and its confidence, or `None` below the threshold or on a fallback."""
        require(bot["trained"], "Not trained")
        require(0 < len(text) <= 256, "Input text exceeds 256 characters")
        require(len(session) <= 36 and session not in self.sessions, "Bad session")
        self.sessions.add(session)
        self.asked.append(text)
        examples = {number: phrases_of(intent) for number, intent in enumerate(intents)}
        number, confidence = best_match(examples, text)
        if confidence < (bot["threshold"] or 0.3) or intents[number].get("isFallback"):
            return None
        return {"displayName": intents[number]["displayName"]}, confidence


def intent_of(name, texts, **more):
    phrases = [{"parts": [{"text": text}]} for text in texts]
    return {"displayName": name, "trainingPhrases": phrases, **more}


def phrases_of(intent):
    return [phrase["parts"][0]["text"] for phrase in intent.get("trainingPhrases", [])]
