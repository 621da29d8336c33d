"""Cancelling orders."""

from shop import pricing


def cancel(stock, order):
    """Put the goods back, and return the amount to pay back to the customer."""
    if order.cancelled:
        return 0
    order.cancelled = True
    stock.put_back(order.items)
    return pricing.total(order.items)
