"""Seeded damage to real data, by which the gate and the audit are measured."""
