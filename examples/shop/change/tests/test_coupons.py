import unittest

from shop import orders
from shop.stock import Stock


class CouponTest(unittest.TestCase):
    def setUp(self):
        self.stock = Stock({"mug": 10, "kettle": 1})

    def test_coupon_applies_to_goods_but_not_shipping(self):
        self.assertEqual(orders.place(self.stock, {"mug": 2}, "WELCOME10").charged, 2250 + 495)

    def test_coupon_does_not_cost_free_shipping(self):
        self.assertEqual(orders.place(self.stock, {"kettle": 1}, "STAFF25").charged, 4425)
