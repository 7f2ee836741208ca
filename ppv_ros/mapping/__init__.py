"""Frames -> keyframes, places and the map file."""
