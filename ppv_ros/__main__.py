"""`python -m ppv_ros` is `ppv`."""

from ppv_ros.cli import main

if __name__ == "__main__":
    main()
