"""Sampling, the training loop, calibration and self-training."""
