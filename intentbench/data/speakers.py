"""Tells the users' rows of a transcript from those of the bot and its agents.

A column that may say who spoke is either understood, or an error that asks for `--user-rows`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from statistics import fmean, mode

from intentbench.core.errors import InputError, listing, quoted, warn_at
from intentbench.data.formats.tables.grid import TableRow
from intentbench.data.formats.tables.headers import DataTable, Role, folded
from intentbench.data.formats.utterances import fold

EVERY_ROW = "all"
ROWS_SAMPLED = 1000
# How often one speaker starts a turn, as a share of the rows: above what chance gives, and so often
# that the speaker must be answering all the others.
TURNS_BY_CHANCE, TURNS_OF_A_HOST = 0.3, 0.4
# With fewer turns than this, the bot that was found may not be the only one that answers.
SHARE_OF_REPLIES = 0.25
# A bot answers nearly every turn. A name that comes up less often may be a person's.
REPLIES_PER_TURN = 0.75
ROWS_TO_COMPARE = 20

_USER = folded(
    """user enduser customer client human you caller inbound incoming prompter kunde nutzer benutzer
    cliente usuario usuário utilisateur utente klant gebruiker пользователь клиент 用户 客户
    ユーザー 사용자 고객"""
)
# These may mark only some of the users, beside others who are listed by name.
_SOME_USERS = folded("guest visitor anonymous contact end in question request query input")
_OTHER = folded(
    """bot chatbot robot assistant ai gpt chatgpt llm model agent operator system tool function
    outbound outgoing assistent asistente assistente agente бот оператор
    机器人 助手 客服 ボット 봇"""
)
# These name a speaker only in a column of speakers. Elsewhere they may be a ticket's kind.
_STAFF = folded("support service staff admin advisor business out reply response answer output")
_PLAIN_NAMES = {(word,) for word in _USER | _OTHER}

# What a column is called, once the words of `_FILLERS` are dropped.
_ROLES = folded("role direction rolle rol rôle ruolo richtung роль 角色")
_PEOPLE = folded(
    """sender speaker author from who actor party participant originator user username nickname
    sentby createdby absender sprecher von autor auteur expéditeur remitente remetente mittente
    afzender автор отправитель 发送者 发言人 送信者 話者"""
)
_KINDS = folded("type kind event side typ tipo")
_CHANNELS = folded("source origin")
_FILLERS = folded("message msg turn chat id name display is")
_YES, _NO = folded("true t yes y 1 10 wahr vrai"), folded("false f no n 0 00 falsch faux")
_CONVERSATION = Role(
    "conversation", "conversation conversation_id session session_id chat_id thread_id ticket_id"
)
_WORD = re.compile(r"[A-Z]+(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*")
_CONDITION = re.compile(r"(.+?)(!?)=(.*)", re.DOTALL)


def users_rows(table: DataTable, text: int, conditions: Sequence[str]) -> list[TableRow]:
    """The rows that users wrote: those that meet `conditions`, or else as the columns say."""
    if conditions:
        return _chosen_rows(table, conditions)
    width = len(table.names) or max((len(row.cells) for row in table.body[:1]), default=0)
    columns = [_Column(table, at, text) for at in range(width) if at != text]
    telling = [(column, users) for column in columns if (users := column.users()) is not None]
    for column in () if telling else columns:
        if column.may_tell_speakers_apart():
            raise column.unsettled()
    rows = table.body
    for column, users in telling:
        others = [row for row in rows if row.text(column.at) not in users]
        rows = [row for row in rows if row.text(column.at) in users]
        values = listing(map(quoted, dict.fromkeys(row.text(column.at) for row in others)))
        warn_at(
            table.grid.file,
            [row.line for row in others],
            f"left out a turn of the bot or an agent, whose {quoted(column.name)} is {values}. "
            "If users wrote it, say which rows are theirs with --user-rows.",
        )
    return rows


def names_a_speaker(name: str) -> bool:
    """Whether a name, such as `Customer` or `ShopBot`, is known to be one side's."""
    return not (_USER | _OTHER | {"visitor", "guest"}).isdisjoint(_words(name))


def is_about_the_speaker(name: str) -> bool:
    return "".join(_words(name)) in _ROLES | _PEOPLE


def _chosen_rows(table: DataTable, conditions: Sequence[str]) -> list[TableRow]:
    """Of the values that are given for one column, a row needs any with `=`, and none with `!=`."""
    wanted: dict[tuple[int | None, bool], set[str]] = defaultdict(set)
    width = len(table.names) or max((row.width for row in table.body), default=0)
    for condition in conditions:
        if parts := _CONDITION.fullmatch(condition):
            at = table.column(Role("speaker", flag="--user-rows"), parts[1].strip(), width)
            wanted[at, not parts[2]].add(parts[3].strip().casefold())
        elif condition != EVERY_ROW:
            raise InputError(
                f"--user-rows {quoted(condition)} is no condition. Write COLUMN=VALUE, "
                f"COLUMN!=VALUE or {EVERY_ROW}."
            )
    rows = table.body
    for (at, is_users), values in wanted.items():
        # A misspelt value after != would let every turn of the bot through.
        present = dict.fromkeys(row.text(at) for row in table.body)
        if present and values.isdisjoint(map(str.casefold, present)):
            raise InputError(
                f"{table.grid.place}: no row has {listing(map(quoted, sorted(values)))} in that "
                f"column. Give --user-rows one of: {listing(map(quoted, present))}."
            )
        rows = [row for row in rows if (row.text(at).casefold() in values) == is_users]
    return rows


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    """The words of `sender_id`, `ShopBot` or `Virtual Assistant`, without any filler."""
    words = tuple(map(fold, _WORD.findall(name[:100])))
    return tuple(word for word in words if word not in _FILLERS) or words


def _is_user(value: str, others: frozenset[str] = _OTHER | _STAFF) -> bool | None:
    """Whether a value names the user or the other side, or `None` if it does not say."""
    words = _words(value)
    if not others.isdisjoint(words):
        return False
    return True if words and set(words) <= _USER | _SOME_USERS else None


def _is_numbered(name: str) -> bool:
    return any(map(str.isdigit, name))


def _differ_in_style(*sides: Sequence[str]) -> bool:
    """Whether one side writes whole sentences, at more length or with more repeats, as bots do."""
    sentences = [fmean(text[:1].isupper() and text[-1] in ".!?" for text in each) for each in sides]
    lengths = [fmean(map(len, each)) for each in sides]
    variety = [len(set(each)) / len(each) for each in sides]
    return max(sentences) - min(sentences) > 1 / 2 or (
        sum(map(len, sides)) >= ROWS_TO_COMPARE
        and any(max(each) >= 2 * min(each) for each in (lengths, variety))
    )


class _Column:
    """A column of a log, and what its name and its values say of who spoke."""

    def __init__(self, table: DataTable, at: int, text: int) -> None:
        self._table, self.at, self._text = table, at, text
        self.name = table.names[at] if table.names else str(at + 1)
        self._words = _words(self.name)
        called = "".join(self._words)
        # "sender_type" holds roles, but "user_type" may as well hold "free" and "premium".
        owner, last = "".join(self._words[:-1]), "".join(self._words[-1:])
        is_typed = last in _KINDS and owner in _PEOPLE
        self._holds_roles = (last in _ROLES and owner in {"", *_PEOPLE} - {"user"}) or (
            is_typed and owner != "user"
        )
        self._holds_people = called in _PEOPLE or called == "name"
        self._holds_kinds = is_typed or called in {*_KINDS, "eventtype", "userrole"}
        self._is_named = self._holds_roles or self._holds_people or self._holds_kinds
        self._holds_channels = called in _CHANNELS
        self._flagged = set(self._words) - (_PEOPLE - _USER) - {"by", "sent"}
        written = set(map(fold, _WORD.findall(self.name)))
        self._says_is = not written.isdisjoint({"is", "from"})
        is_one_side = len(self._flagged) == 1 and self._flagged <= _USER | _OTHER
        self._true_means_user = self._flagged <= _USER if is_one_side else None
        if "id" in written:
            self._true_means_user = None
        is_read = self._is_named or self._holds_channels or is_one_side
        rows = table.body if is_read else table.body[:ROWS_SAMPLED]
        self._counts = Counter(row.text(at) for row in rows)

    def users(self) -> set[str] | None:
        """The values that mark a user's row, or `None` if the column does not settle that."""
        if self._true_means_user is not None and self._is_flag():
            return {each for each in self._counts if (fold(each) in _YES) == self._true_means_user}
        if not (self._is_named or self._holds_channels):
            return None
        rows, (users, others, unknown) = self._table.body, self._sides()
        if not (self._holds_roles or self._holds_people or others):
            return None
        if users and not unknown:
            # Of two roles that both sound like a user's, such as "Contact" and "User", one is not.
            is_one_role = self._holds_roles and len(set(map(fold, users))) == 1
            return users if others or is_one_role else None
        name = min(users) if len(users) == 1 and "" not in unknown else ""
        if not (_USER.isdisjoint(_words(name)) or _is_numbered(name)):
            # Whoever alone talks to "Customer" is no user. A "lead" or a third name may be one.
            is_a_pair = self._holds_people and len(unknown) == 1 and not others
            if not is_a_pair and any(
                r.text(self.at) in unknown and r.text(self._text) for r in rows
            ):
                raise self.unsettled()
            return users
        if self._holds_channels or (unknown and not self._holds_people):
            return None
        replies = sum(map(self._counts.__getitem__, others))
        turns = sum(name not in others for name, _ in groupby(row.text(self.at) for row in rows))
        is_answered = replies >= max(SHARE_OF_REPLIES * len(rows), REPLIES_PER_TURN * turns)
        is_clear = others and is_answered and not self._share_a_conversation(users | unknown)
        return users | unknown if is_clear else None

    def may_tell_speakers_apart(self) -> bool:
        return len(self._counts) > 1 and (self._has_doubtful_words() or self._takes_turns())

    def _has_doubtful_words(self) -> bool:
        if self._is_flag():
            is_vague = self._flagged <= _OTHER | _STAFF | _USER | {"me", "mine", "echo"}
            return self._holds_roles or self._holds_people or (is_vague and self._says_is)
        users, others, unknown = self._sides()
        if not self._is_named:
            return bool(users and others) and len(unknown) <= len(users | others)
        if self._holds_roles:
            return True
        if others or not (unknown and self._holds_people):
            return bool(others)
        is_a_pair = len(self._table.body) == 2 and not all(map(_is_numbered, unknown))
        return is_a_pair or self._share_a_conversation(users | unknown)

    def unsettled(self) -> InputError:
        values = [value for value, _ in self._counts.most_common()]
        return InputError(
            f"{self._table.grid.place}: the column {quoted(self.name)} may tell speakers apart "
            f"({listing(map(quoted, values))}), and only the users' turns count. Say which they "
            f'are with --user-rows "{self.name}=VALUE", or "{self.name}!=VALUE" for all but one '
            f"speaker's, or --user-rows {EVERY_ROW}. In a gate, that is the field user_rows."
        )

    def _sides(self) -> tuple[set[str], set[str], set[str]]:
        """The values that name a user, those that name the other side, and the rest."""
        has_speakers = self._holds_roles or self._holds_people or any(map(_is_user, self._counts))
        sides: dict[bool | None, set[str]] = {True: set(), False: set(), None: set()}
        for value in self._counts:
            sides[_is_user(value) if has_speakers else _is_user(value, _OTHER)].add(value)
        return sides[True], sides[False], sides[None]

    def _is_flag(self) -> bool:
        values = set(map(fold, self._counts)) - {""}
        return bool(values) and values <= _YES | _NO

    def _takes_turns(self) -> bool:
        """Whether one value keeps alternating with the rest, as a bot's does, under any name.

        That counts if its rows are written in another style, or if some word hints at speakers.
        """
        rows = [row for row in self._table.body[:ROWS_SAMPLED] if row.text(self._text)]
        host = mode(row.text(self.at) for row in rows) if rows else ""
        sides: dict[bool, list[str]] = {True: [], False: []}
        turns = 0
        for is_host, run in groupby(rows, lambda row: row.text(self.at) == host):
            sides[is_host] += [row.text(self._text) for row in run]
            turns += is_host
        if turns < max(2, TURNS_BY_CHANCE * len(rows)):
            return False
        # Among a few rows, any user's id may well come up that often.
        are_ids = len(rows) < ROWS_TO_COMPARE and all(map(_is_numbered, self._counts))
        is_hinted = self._holds_people or not (_PEOPLE - _USER | _ROLES).isdisjoint(self._words)
        if not (self._is_named or self._holds_channels):
            is_hinted |= any(_words(value) in _PLAIN_NAMES for value in self._counts)
        is_host = is_hinted and not are_ids and turns >= TURNS_OF_A_HOST * len(rows)
        return is_host or _differ_in_style(*sides.values())

    def _share_a_conversation(self, speakers: Iterable[str]) -> bool:
        conversation = next(iter(_CONVERSATION.columns(self._table.names)), None)
        among, rows = set(speakers), self._table.body
        pairs = {(row.text(conversation), row.text(self.at)) for row in rows}
        ids = [each for each, speaker in pairs if each and speaker in among]
        return len(set(ids)) < len(ids)
