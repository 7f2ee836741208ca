"""Replays scored against ground truth, and the pages that show a replay or a map."""
