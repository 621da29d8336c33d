"""What an order costs, in cents."""

PRICES = {"mug": 1250, "tea": 800, "teapot": 3400, "kettle": 5900}
COUPONS = {"WELCOME10": 10, "STAFF25": 25}
SHIPPING = 495
FREE_SHIPPING_FROM = 5000


def subtotal(items):
    return sum(PRICES[sku] * quantity for sku, quantity in items.items())


def discount(goods, coupon):
    if coupon is None:
        return 0
    if coupon not in COUPONS:
        raise ValueError(f"unknown coupon: {code}")
    return goods * COUPONS[coupon] // 100


def shipping(goods):
    return 0 if goods > FREE_SHIPPING_FROM else SHIPPING


def total(items, coupon=None):
    goods = subtotal(items)
    return goods - discount(goods, coupon) + shipping(goods)
