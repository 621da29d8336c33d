"""Prices, stock and orders for a small web shop."""
