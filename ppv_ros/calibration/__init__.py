"""How the confidence model is fitted: `python -m ppv_ros.calibration --help`."""
