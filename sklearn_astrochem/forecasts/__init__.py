"""The distribution of a prediction, and how to get one from any model."""
