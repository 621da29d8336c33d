id: stale-copies
category: cross-feature
title: Stale copies and caches
triggers: [interaction, complex-path]
attack: >-
  List each place where the change keeps a second copy of a fact: cache, memo, counter, index, precomputed attribute,
  captured variable, client state. List every writer of the original, and find one that leaves the copy alone. Compare
  each cache key with everything the result depends on, such as user, locale and options, and look for different
  inputs with equal keys. Run read, change, read again on one object; then use two objects in turn. Check whether
  failures and misses are remembered too.
example: >-
  Prices are cached by product id, but depend on currency too: the first visitor's currency is shown to everyone.
