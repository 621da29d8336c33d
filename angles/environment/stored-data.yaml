id: stored-data
category: environment
title: Stored data and outside consumers
triggers: [configuration, interaction]
attack: >-
  Find what outlives a deployment: rows, files, cookies, cache entries, queued jobs, settings. Produce it with base
  and read it with head; consider the reverse during a rolling upgrade. Run migrations on tables that already hold
  nulls and duplicates. Check that hashes, keys and ids stay stable. Then act as a consumer outside the repository:
  use the old import paths, positional arguments, keyword names, routes, flags and output formats. Report what breaks
  without notice, including deprecated forms that should still work.
example: >-
  The worker reads job["priority"], which jobs queued before the deployment lack, so each of them crashes.
