id: growth
category: edges-and-stress
title: Growth
triggers: [stress]
attack: >-
  Name what grows in real use: rows, users, files, nesting, uptime. Find work repeated for each item, such as a query,
  scan, sort, copy or compilation inside a loop, also behind helpers and properties. Look for a stream now loaded
  whole, a lost early exit, recursion as deep as the data, a collection that is never pruned, and batches that outgrow
  a parameter limit. Run sizes n and 10n on base and head. Count calls, queries or bytes rather than seconds, at a
  realistic size.
example: >-
  The order list now shows each customer's name through a lazy relation: 500 orders make 501 queries instead of one.
