id: platforms-and-versions
category: environment
title: Platforms and versions
triggers: [configuration]
attack: >-
  Read which runtimes, dependency versions, databases, browsers and systems the project claims to support. Check each
  new syntax, API and import against the oldest, and run both sides of any version test. Look for assumptions about
  path separators, letter case, default encoding, locale, working directory, a terminal or a writable home. Import the
  package with optional dependencies absent, and each changed module first in a fresh process. Check that new files,
  exports and dependencies reach the built package, not only the checkout.
example: >-
  A top-level `import yaml` is added although PyYAML is an optional extra, so a plain install fails on import.
