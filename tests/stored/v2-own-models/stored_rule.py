def answer(text):
    return "book"
