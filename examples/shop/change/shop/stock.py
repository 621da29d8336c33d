"""What is on the shelves."""


class OutOfStock(Exception):
    pass


class Stock:
    def __init__(self, levels):
        self.levels = dict(levels)

    def take(self, items):
        for sku, quantity in items.items():
            left = self.levels.get(sku, 0) - quantity
            if left < 0:
                raise OutOfStock(f"{sku}: {-left} short")
            self.levels[sku] = left

    def put_back(self, items):
        for sku, quantity in items.items():
            self.levels[sku] += quantity
