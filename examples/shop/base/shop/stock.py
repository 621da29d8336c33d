"""What is on the shelves."""


class OutOfStock(Exception):
    pass


class Stock:
    def __init__(self, levels):
        self.levels = dict(levels)

    def take(self, items):
        for sku, quantity in items.items():
            if self.levels.get(sku, 0) < quantity:
                raise OutOfStock(sku)
        for sku, quantity in items.items():
            self.levels[sku] -= quantity

    def put_back(self, items):
        for sku, quantity in items.items():
            self.levels[sku] += quantity
