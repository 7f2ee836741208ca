"""For tools that look for setup.py. pip reads pyproject.toml; colcon reads CMakeLists.txt."""

from setuptools import setup

setup()
