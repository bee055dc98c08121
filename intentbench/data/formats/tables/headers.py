"""What people call the columns of a table, and a table that is split at its header."""

from collections.abc import Iterable, Sequence

from intentbench.core.errors import InputError, UnrecognisedError, listing, quoted, suggest, warn_at
from intentbench.data.formats.tables.grid import Grid, TableRow
from intentbench.data.formats.tree import Node
from intentbench.data.formats.utterances import fold

# A column as the user chose it: by name, by number from 1, or not at all.
Choice = str | int | None

ROWS_SEARCHED = 30


def folded(words: str) -> frozenset[str]:
    return frozenset(map(fold, words.split()))


class Role:
    """The names of one kind of column, in tiers of `words` from the surest to the vaguest."""

    def __init__(self, what: str, *words: str, flag: str = "") -> None:
        self.what, self.words, self.flag = what, words, flag or f"--{what}-column"
        self._tiers = list(map(folded, words))

    def columns(self, names: Sequence[str]) -> list[int]:
        """The columns whose names are in the surest tier that any of them is in."""
        plain = [fold(name) for name in names]
        for tier in self._tiers:
            if found := [
                index for index, name in enumerate(plain) if {name, name.removesuffix("s")} & tier
            ]:
                return found
        return []


TEXT = Role(
    "text",
    "text texte texto testo tekst teksti текст 文本 テキスト 텍스트 metin نص",
    """utterance utt sentence phrase example training_phrase sample_utterance user_utterance
    user_example user_says utterance_text pattern äußerung satz beispiel énoncé exemple frase
    enunciado ejemplo exemplo esempio zin voorbeeld uiting zdanie wypowiedź lause cümle фраза
    пример высказывание 句子 语句 例句 発話 例文 발화 문장 جملة""",
    """question query queries message input user_input user_query user_message prompt instruction
    request content frage anfrage nachricht pregunta consulta mensaje pergunta mensagem domanda
    vraag pytanie fråga kysymys soru вопрос запрос сообщение 问题 問題 質問 질문 سؤال""",
)
INTENT = Role(
    "intent",
    """intent intent_name intent_display_name intent_label expected_intent true_intent gold_intent
    golden_intent actual_intent intention intención intenção intencao intencion
    intento intenzione intentie intencja
    absicht avsikt niyet интент намерение 意图 意圖 意図 インテント 의도 인텐트 نية""",
    "label_text label_name",
    """label gold gold_label true_label expected y_true etiqueta étiquette etichetta etykieta rótulo
    etiket метка 标签 標籤 ラベル 레이블 라벨""",
    """category categories class class_name tag topic target kategorie klasse catégorie classe
    categoría categoria clase categorie kategoria kategori luokka категория класс 类别 分类
    カテゴリ 분류""",
)
LANGUAGE = Role("language", "language language_code lang locale sprache langue idioma язык 语言")
IN_SCOPE = Role("in-scope flag", "in_scope is_in_scope")
PREDICTED = Role(
    "predicted intent",
    "predicted predicted_node predicted_intent predicted_label intent_prediction",
    "prediction pred y_pred guess detected_intent matched_intent top_intent",
)
CONFIDENCE = Role(
    "confidence",
    "confidence predicted_node_score confidence_score predicted_confidence intent_confidence "
    "intent_prediction_confidence prediction_confidence predicted_intent_confidence",
    "score probability prob conf",
)
ANSWER = Role(
    "answer",
    """response answer reply replies bot_response output antwort réponse respuesta resposta risposta
    antwoord odpowiedź ответ 答案 回答 回复 답변 jawaban""",
)
# Names that show a row to be a header, although they say nothing of texts or intents.
OTHER = Role("other", *ANSWER.words, "keyword trigger id note comment description title")


def includes(cells: Iterable[str | None], names: Iterable[str]) -> bool:
    return {fold(cell or "") for cell in cells}.issuperset(map(fold, names))


def names_text_and_intent(cells: Iterable[str]) -> bool:
    names = list(cells)
    return bool(TEXT.columns(names) and INTENT.columns(names))


def columns_called(names: Sequence[str], choice: Choice) -> list[int]:
    """The columns that have the chosen name, exactly or else but for case and punctuation."""
    if not isinstance(choice, str) or choice.isdecimal():
        return []
    exact = [index for index, name in enumerate(names) if name == choice]
    wanted = fold(choice)
    return exact or [index for index, name in enumerate(names) if wanted and fold(name) == wanted]


class DataTable:
    """A grid, split at its header: the `names` of its columns, the rows `above`, and its `body`.

    `header_at` is the header's index among the grid's rows. Without a header, `names` is empty.
    """

    def __init__(self, grid: Grid, header_at: int | None) -> None:
        self.grid = grid
        self.header: TableRow | None = None
        self.padded_width = 0
        self.names = grid.names or []
        self.above: list[TableRow] = []
        self.body = grid.rows
        if grid.names is None and header_at is not None:
            self.header = grid.rows[header_at]
            self.names = self.header.texts()
            # A spreadsheet pads the header as far as its last note.
            self.padded_width = len(self.header.cells)
            self.above, self.body = grid.rows[:header_at], grid.rows[header_at + 1 :]

    def column(self, role: Role, choice: Choice, width: int) -> int | None:
        """The column, among the first `width`, that was chosen for `role` or is named for it."""
        names, place, flag = self.names, self.grid.place, role.flag
        if choice is not None and str(choice) in names:
            found = [index for index, name in enumerate(names) if name == str(choice)]
        elif isinstance(choice, int) or (choice and choice.isdecimal() and len(choice) < 10):
            found = [int(choice) - 1] if 1 <= int(choice) <= width else []
        else:
            found = role.columns(names) if choice is None else columns_called(names, choice)
        if len(found) > 1:
            rivals = listing(f"{quoted(names[index])} ({index + 1})" for index in found)
            raise InputError(
                f"{place}: the {role.what} could be in any of the columns {rivals}. "
                f"Name or number one with {flag}."
            )
        if choice is not None and not found:
            hint = suggest(str(choice), self._shown_names())
            raise UnrecognisedError(
                f"{place}: has no column {quoted(str(choice))}.{hint} "
                f"Give {flag} a name or a number: {self.numbered_columns()}."
            )
        return found[0] if found else None

    def numbered_columns(self) -> str:
        numbered = enumerate(self._shown_names(), start=1)
        return listing(f"{number} is {quoted(name)}" for number, name in numbered)

    def _shown_names(self) -> list[str]:
        """What a message calls the columns: their names, or else their first cells."""
        return self.names or (self.body[0].texts() if self.body else [])

    def check_widths(
        self, rows: Sequence[TableRow] | None = None, width: int = 0, advice: str = ""
    ) -> None:
        """Raise if a row has too many cells, as when its text holds the separator.

        By default, the body is checked against the header's width.
        """
        separator, width = self.grid.separator, width or len(self.names)
        if not (separator and width):
            return
        for row in self.body if rows is None else rows:
            if len(row.cells) > self.padded_width and row.width > width:
                shown = "a tab" if separator == "\t" else f'"{separator}"'
                raise InputError(
                    f"{self.grid.file}:{row.line}: has {row.width} cells, but the table has "
                    f"{width} columns. Put quotes around text that holds {shown}, or add a header "
                    f"that names every column.{advice}"
                )

    def drop_repeated_headers(self) -> None:
        """Leave out repeats of the header, which joining files end to end leaves behind."""
        if self.header is None:
            return
        names = list(map(fold, self.names))
        known, longest = set(names) - {""}, 2 * max(map(len, self.names), default=0) + 3
        repeats = {row.line for row in self.body if row.cells == self.header.cells}
        for row in self.body if len(known) > 1 else ():
            short = [cell for cell in row.cells if cell and len(cell) <= longest]
            if len(short) < len(known) or not known.issubset(map(fold, short)):
                continue
            if list(map(fold, row.texts())) != names:
                raise InputError(
                    f"{self.grid.file}:{row.line}: repeats the header with its columns in another "
                    "order. Give all the rows one order, or save the two tables as two files."
                )
            repeats.add(row.line)
        warn_at(self.grid.file, sorted(repeats), "left out a repeat of the header. Remove it.")
        self.body = [row for row in self.body if row.line not in repeats]

    def nodes(self) -> list[Node]:
        """Each row of the body as a mapping from the columns' names to its cells."""
        file, columns = self.grid.file, list(enumerate(self.names))
        return [
            Node({name: Node(row.text(at), file, row.line) for at, name in columns}, file, row.line)
            for row in self.body
        ]
