"""Files that are just past a limit, by name."""

from intentbench.data.formats import limits

NLU = "nlu:\n- intent: a\n  examples: |\n"
LONG = "x" * (limits.LENGTH.most + 1)
MANY = limits.ROWS.most + 1
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))

# Built on use, since some are megabytes long.
PAST_A_LIMIT = {
    "rows.csv": (limits.ROWS, lambda: "text,intent\n" + "a,b\n" * MANY),
    "rows.jsonl": (limits.ROWS, lambda: '{"text": "hi", "intent": "a"}\n' * MANY),
    "rows.yml": (limits.ROWS, lambda: NLU + "    - a\n" * MANY),
    "entries.json": (limits.LIST_ENTRIES, lambda: "[[" + "1," * MANY + "1]]"),
    "commas.yml": (limits.YAML_COMMAS, lambda: "nlu: [" + "a," * MANY + "]"),
    "values.json": (limits.VALUES, lambda: "[" + '[""],' * (limits.VALUES.most // 2) + "[]]"),
    "columns.csv": (limits.COLUMNS, lambda: "a," * limits.COLUMNS.most + "a\n"),
    "long.csv": (limits.LENGTH, lambda: f"text,intent\n{LONG},a\n"),
    "longer.csv": (limits.LENGTH, lambda: f"text,intent\n{LONG * 20},a\n"),
    "endless.csv": (limits.UNBROKEN, lambda: LONG * 1000),
    "long.yml": (limits.LENGTH, lambda: f"{NLU}    - {LONG}\n"),
    "long.lu": (limits.LENGTH, lambda: f"# a\n- {LONG}\n"),
    "long.json": (limits.LENGTH, lambda: [{"text": "a", "intent": LONG}]),
    "deep.json": (limits.NESTING, lambda: "[" * 101 + "]" * 101),
    "deeper.json": (limits.NESTING, lambda: "[" * 500_000),
    "deep.yml": (limits.NESTING, lambda: "nlu: " + "[" * 101 + "]" * 101),
    "deeper.yml": (limits.NESTING, lambda: "nlu: " + "[" * 500_000),
    "deep.lu": (limits.NESTING, lambda: "# a\n- " + "{a=" * 101 + "}" * 101),
    "packed.json": (limits.ROWS, lambda: [{"intent": "a", "text": "a|" * MANY}]),
    "rows.txt": (limits.ROWS, lambda: "__label__a b\n" * (MANY + 1)),
    "long.txt": (limits.LENGTH, lambda: f"__label__a {LONG}\n"),
    "deep-topic.yml": (limits.NESTING, lambda: 'a: "\\ud83d\\ude01"\nb: ' + "[" * 101 + "]" * 101),
    "indented.yml": (limits.NESTING, lambda: "- " * 500_000),
    "endless.yml": (limits.NESTING, lambda: "nlu: &itself [*itself]"),
    "laughs.yml": (limits.ALIASES, lambda: LAUGHS),
}
