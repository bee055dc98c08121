"""What people call the columns of a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from intentbench.data.formats.names import fold

ROWS_SEARCHED = 30


@dataclass(frozen=True)
class Role:
    """The names of one kind of column, in tiers from the surest to the vaguest."""

    what: str
    tiers: tuple[frozenset[str], ...]

    def columns(self, names: Sequence[str]) -> list[int]:
        """The columns whose names are in the surest tier that any of them is in."""
        folded = [fold(name) for name in names]
        for tier in self.tiers:
            if found := [
                index for index, name in enumerate(folded) if {name, name.removesuffix("s")} & tier
            ]:
                return found
        return []


def _role(what: str, *tiers: str) -> Role:
    return Role(what, tuple(frozenset(map(fold, tier.split())) for tier in tiers))


TEXT = _role(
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
INTENT = _role(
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
LANGUAGE = _role("language", "language language_code lang locale sprache langue idioma язык 语言")
IN_SCOPE = _role("in-scope flag", "in_scope is_in_scope")
PREDICTED = _role(
    "predicted intent",
    "predicted predicted_node predicted_intent predicted_label intent_prediction",
    "prediction pred y_pred guess detected_intent matched_intent top_intent",
)
CONFIDENCE = _role(
    "confidence",
    "confidence predicted_node_score confidence_score predicted_confidence intent_confidence "
    "intent_prediction_confidence prediction_confidence predicted_intent_confidence",
    "score probability prob conf",
)
ANSWER = _role(
    "answer",
    """response answer reply replies bot_response output antwort réponse respuesta resposta risposta
    antwoord odpowiedź ответ 答案 回答 回复 답변 jawaban""",
)
# Names that show a row to be a header, although they say nothing of texts or intents.
OTHER = Role(
    "other",
    (*ANSWER.tiers, *_role("", "keyword trigger id note comment description title").tiers),
)


def includes(cells: Iterable[str | None], names: Iterable[str]) -> bool:
    return {fold(cell or "") for cell in cells}.issuperset(map(fold, names))


def names_text_and_intent(cells: Iterable[str]) -> bool:
    names = list(cells)
    return bool(TEXT.columns(names) and INTENT.columns(names))
