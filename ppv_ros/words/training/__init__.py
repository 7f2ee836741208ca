"""How the shipped models are made: `python -m ppv_ros.words.training --help`."""
