"""The ordinary way to do the engine's work with transformers, in the engine's precision."""

import torch
import transformers

from intentbench.encoders.devices import choose_dtype

DTYPE = choose_dtype(torch.device("cpu"))


def load(settings, classes, dtype=torch.float32):
    name, _, revision = settings["weights"].partition("@")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, revision=revision, num_labels=classes, dtype=dtype
    )
    return model, transformers.AutoTokenizer.from_pretrained(name, revision=revision)


def fine_tune(settings, texts, classes, folder, padded_to=None):
    """One epoch of `Trainer`, over the rows in their given order."""
    model, tokenizer = load(settings, max(classes) + 1)
    rows = [tokenizer(text) | {"labels": each} for text, each in zip(texts, classes, strict=True)]
    arguments = transformers.TrainingArguments(
        folder,
        num_train_epochs=1,
        per_device_train_batch_size=settings["batch_size"],
        learning_rate=settings["learning_rate"],
        weight_decay=settings["weight_decay"],
        train_sampling_strategy="sequential",
        use_cpu=True,
        bf16=torch.bfloat16 == DTYPE,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    collator = transformers.DataCollatorWithPadding(
        tokenizer, padding="max_length" if padded_to else "longest", max_length=padded_to
    )
    transformers.Trainer(model, arguments, data_collator=collator, train_dataset=rows).train()


def label_scorer(settings, labels):
    """A function that scores each text against all the labels, in one padded batch."""
    model, tokenizer = load(settings, 2, DTYPE)

    @torch.inference_mode()
    def score(texts):
        for text in texts:
            batch = tokenizer([text] * len(labels), labels, padding=True, return_tensors="pt")
            model(**batch).logits.softmax(dim=1)[:, 1].argmax()

    return score
