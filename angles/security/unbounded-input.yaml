id: unbounded-input
category: security
title: Unbounded input
triggers: [stress, boundary]
attack: >-
  Find each size, count, depth or duration that an outsider chooses, and the line that caps it. Check that the cap
  acts before reading or allocating, counts the expanded size, covers every route, and survives zero, negative or
  missing lengths. Try deep nesting, cycles, huge ranges, many tiny parts and a stream with no terminator. Give
  changed regular expressions a long near-match that fails at its last character. Show a small input that costs far
  more time or memory than its size warrants.
example: >-
  `per_page` is capped with min(n, 100), so -1 gets through and the database returns every row.
