import unittest

from shop import orders, refunds
from shop.stock import OutOfStock, Stock


class OrderTest(unittest.TestCase):
    def setUp(self):
        self.stock = Stock({"mug": 10, "tea": 10, "kettle": 1})

    def test_small_order_pays_shipping(self):
        self.assertEqual(orders.place(self.stock, {"mug": 1}).charged, 1745)

    def test_large_order_ships_free(self):
        self.assertEqual(orders.place(self.stock, {"kettle": 1}).charged, 5900)

    def test_order_takes_stock(self):
        orders.place(self.stock, {"mug": 2, "tea": 1})
        self.assertEqual(self.stock.levels, {"mug": 8, "tea": 9, "kettle": 1})

    def test_cannot_order_more_than_there_is(self):
        with self.assertRaises(OutOfStock):
            orders.place(self.stock, {"kettle": 2})

    def test_cancelling_refunds_once(self):
        order = orders.place(self.stock, {"mug": 1})
        self.assertEqual(refunds.cancel(self.stock, order), 1745)
        self.assertEqual(refunds.cancel(self.stock, order), 0)
        self.assertEqual(self.stock.levels["mug"], 10)
