"""What several jobs must say beside their figures, in the same words."""

TRAINING_DATA_ALONE = (
    "These figures come from the training data alone, and live traffic is usually worse. "
    "Measure it with: intentbench traffic LOG --bot DATA"
)
