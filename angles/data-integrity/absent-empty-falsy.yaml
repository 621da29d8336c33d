id: absent-empty-falsy
category: data-integrity
title: Absent, empty and falsy values
triggers: [boundary, simple-path]
attack: >-
  At every changed condition, default and lookup, try in turn: missing, null, empty string, empty collection, zero and
  false. Decide from callers and docs which are legitimate and which must stay distinct. Suspect truthiness tests,
  `or` and `||` defaults, filters that drop falsy items, and a sentinel that is also valid data. Follow an optional
  value to its first dereference. Give an empty collection to whatever takes the first item, a maximum or an average.
  Check that a value, once set, can be cleared.
example: >-
  `retries = options.retries or 3` turns an explicit 0 into three retries.
