id: concurrency
category: edges-and-stress
title: Concurrency and ordering
triggers: [stress, interaction, complex-path]
attack: >-
  List the state shared between threads, tasks, requests or processes. At each await, callback, or gap between check
  and write, let a second actor run the same code or delete the object. Look for lost updates, half-built objects made
  visible, per-request data kept globally, and locks taken in different orders. Re-enter from a callback. Deliver
  events twice and answers in reverse order. Find reliance on the order of sets, listings or unsorted queries. Force
  the interleaving with barriers or hooks, not sleeps.
example: >-
  redeem() checks that a voucher is unused, awaits the payment, then marks it used: two requests at once both get the
  discount.
