id: changed-errors
category: failure
title: Swallowed or changed errors
triggers: [error-recovery, simple-path]
attack: >-
  Make each call in the changed code fail, and follow the error to whoever must act on it. Compare base and head:
  exception type, status, exit code, message, and the moment it is raised. Find handlers that still expect the old
  type. Look for widened try blocks, ignored return codes, unawaited promises and fallbacks that make failure look
  like an empty success. Check that invalid input which base rejected is still rejected. Execute each handler and
  error message, since they can crash too.
example: >-
  load_rules() now returns [] on any exception, so a typo in the rules file switches off every rule without a word.
