"""Placing orders."""

from dataclasses import dataclass

from shop import pricing


@dataclass
class Order:
    items: dict
    charged: int
    cancelled: bool = False


def place(stock, items):
    charged = pricing.total(items)
    stock.take(items)
    return Order(dict(items), charged)
