id: other-callers
category: cross-feature
title: Other callers and readers
triggers: [interaction, simple-path]
attack: >-
  List every function, field, constant and default whose meaning changed. Search the whole repository for each,
  including uses by string: templates, queries, config, getattr. Start with users that the diff did not touch. For
  each, write down what it assumes about arguments, return value, order and errors, and hold that against the new
  code. A shared helper altered for one caller is suspect for all the rest. Run the least similar caller on base and
  head, and compare.
example: >-
  find_user() now also returns deactivated accounts for the admin page; the untouched login view calls it too and lets
  them in.
