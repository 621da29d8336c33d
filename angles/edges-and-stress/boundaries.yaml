id: boundaries
category: edges-and-stress
title: Boundaries and arithmetic
triggers: [boundary, simple-path]
attack: >-
  For every changed comparison, index, slice and range, work out the result just below, at and just above the limit.
  Try none, one and two items, first and last position, duplicates, ties, and an exact multiple of the page or chunk
  size. Put a delimiter across two chunks. Check for negative indexes, a not-found result used as a position, division
  by zero, overflow, NaN, rounding direction and mixed units. Test an invariant over all small inputs: parts sum to
  the whole, pages cover each item once.
example: >-
  The page count is `total // size + 1`, so exactly 40 items at 20 a page yield an empty third page.
