"""Ubuntu 22.04's Python 3.11 is a release candidate. It lacks two functions that PyTorch needs."""

import sys


def get_int_max_str_digits() -> int:
    return 0  # no limit, which is true there


def set_int_max_str_digits(maxdigits: int) -> None:
    pass


def add_missing_functions() -> None:
    for function in (get_int_max_str_digits, set_int_max_str_digits):
        vars(sys).setdefault(function.__name__, function)
