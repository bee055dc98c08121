"""Pretrained BERT-family encoders, run with no padding, and the models built on them."""
