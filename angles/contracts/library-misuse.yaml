id: library-misuse
category: contracts
title: Library misuse
triggers: [simple-path, configuration]
attack: >-
  For each library or built-in call that the change adds or swaps, read the installed version's source or run it; do
  not trust its name. Check argument order, defaults, units, what it returns on a miss, what it raises, whether it
  mutates, and whether it is lazy or must be awaited. When one call replaces another, or replaces hand-written code,
  list the inputs on which they differ. For regular expressions check anchors, greediness, flags and escaping. Confirm
  that the framework's required call order is kept.
example: >-
  `name.rstrip(".txt")` strips a set of characters, not a suffix: "report.txt" becomes "repor".
