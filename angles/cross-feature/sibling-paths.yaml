id: sibling-paths
category: cross-feature
title: Side effects that sibling paths have
triggers: [interaction, simple-path]
attack: >-
  For each new or changed path, find its siblings, which do the same job by another route: single and bulk, create and
  update, sync and async, API and UI, fast path and fallback. Tabulate what each does besides its main job:
  validation, audit log, index, notification, counters, clean-up. Explain every empty cell. If the change fixes one
  sibling or adds a case to it, check the others. Send the same input down both routes, and compare the whole
  resulting state, not only the return value.
example: >-
  The new bulk archive updates the rows but, unlike archive_one(), leaves them in the search index.
