"""Placing orders."""

from dataclasses import dataclass

from shop import pricing


@dataclass
class Order:
    items: dict
    charged: int
    cancelled: bool = False


def place(stock, items, coupon=None):
    charged = pricing.total(items, coupon)
    stock.take(items)
    return Order(dict(items), charged)
