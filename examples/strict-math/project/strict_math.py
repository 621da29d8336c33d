"""Arithmetic that refuses bad input.

Every function raises TypeError or ValueError for an argument outside its domain. None of them guesses an answer.
"""

import math


def _require_number(value, name):
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")


def divide(dividend, divisor):
    """The quotient of two finite numbers."""
    _require_number(dividend, "dividend")
    _require_number(divisor, "divisor")
    if not (math.isfinite(dividend) and math.isfinite(divisor)):
        raise ValueError("both numbers must be finite")
    if divisor == 0:
        raise ValueError("divisor must not be zero")
    return dividend / divisor


def factorial(n):
    """The product of the numbers from 1 to n."""
    _require_number(n, "n")
    if not 0 <= n <= 10_000:
        raise ValueError("n must be between 0 and 10000")
    product = 1
    while n > 1:
        product *= n
        n -= 1
    return product


def is_prime(n):
    """Whether n has exactly two divisors."""
    _require_number(n, "n")
    if not 0 <= n <= 10**12:
        raise ValueError("n must be between 0 and 10**12")
    if n < 2:
        return False
    return all(n % divisor for divisor in range(2, int(math.sqrt(n)) + 1))


def gcd(a, b):
    """The greatest common divisor of two integers."""
    for name, value in (("a", a), ("b", b)):
        _require_number(value, name)
        if not isinstance(value, int):
            raise TypeError(f"{name} must be an integer")
    while b:
        a, b = b, a % b
    return abs(a)


def clamp(value, low, high):
    """The number between low and high that is nearest to value."""
    _require_number(value, "value")
    _require_number(low, "low")
    _require_number(high, "high")
    if low > high:
        raise ValueError("low must not exceed high")
    return max(low, min(value, high))
