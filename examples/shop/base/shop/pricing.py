"""What an order costs, in cents."""

PRICES = {"mug": 1250, "tea": 800, "teapot": 3400, "kettle": 5900}
SHIPPING = 495
FREE_SHIPPING_FROM = 5000


def subtotal(items):
    return sum(PRICES[sku] * quantity for sku, quantity in items.items())


def total(items):
    goods = subtotal(items)
    if goods >= FREE_SHIPPING_FROM:
        return goods
    return goods + SHIPPING
