"""What to do about each kind of alarm. A failed gate's output ends with these."""

_UPDATE = "`pytest -m benchmark --ib-update`"
_FIND_THE_CAUSE = (
    "Correct or undo the change that cost these answers. If the change is right, add examples "
    "like the utterances that broke."
)

HOW_TO_ACCEPT = f"If this is intended, run {_UPDATE} and commit the baseline."
WRITE_BASELINE = f"Run {_UPDATE} to write a new baseline, and commit it."

NEXT_STEPS = {
    "baseline": WRITE_BASELINE,
    "stale": WRITE_BASELINE,
    "drop": _FIND_THE_CAUSE,
    "collapse": _FIND_THE_CAUSE,
    "decay": (
        "Several small edits did this together. Look through the data's history for examples "
        "that were removed or misfiled, or add new ones."
    ),
    "traffic": (
        "Read the quoted messages. If their old intent was right, undo the change, or add "
        "examples like them to that intent."
    ),
    "misfiled": "Check the label of each added row, and move those that belong to another intent.",
    "twin": (
        "Merge the new intent with the one that it overlaps, or give it examples that set it apart."
    ),
    "vague": "Remove the vague rows, or reword them to say what the user wants.",
    "rewritten": "Check the new rows for damage, such as cut-off text or shifted labels.",
    "removed": "Restore the removed examples, or write new ones in their place.",
    "moved": "Check the new label of each moved row, and move back those that are wrong.",
    "copied": "Keep each utterance under one intent, and remove the other copy.",
    "merged": "If the intents should stay apart, give their rows the old labels again.",
    "repeated": "Remove the extra copies.",
    "leak": "Remove the test utterances from the training data.",
    "untrained": "Spell the intent alike in the training data and the test set, and keep its rows.",
    "relabelled": "Check the new labels in the test set, and change back those that are wrong.",
    "unchecked": "Restore the test utterances that the baseline has, and add new ones gradually.",
    "floor": (
        "Improve the bot until it reaches the floor, or change the floor in intentbench.toml. "
        "A new baseline does not excuse a missed floor."
    ),
    "must-pass": (
        'Add training examples like the quoted utterance, or change "must_pass" or "must_refuse" '
        "in intentbench.toml. A new baseline does not excuse a wrong answer to one of those."
    ),
}
