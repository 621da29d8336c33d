id: option-combinations
category: environment
title: Option combinations
triggers: [configuration, complex-path]
attack: >-
  List the options, flags and modes that reach the changed code, older ones too. Note which combinations the tests
  cover, then run the other pairs, starting with options that touch the same value or branch. Try each as unset,
  explicitly the default, and off. Check precedence among argument, environment, file and default, and that options
  are passed on to nested, recursive and delegated calls. Look for an early return that skips another option's
  handling. Confirm that someone who sets nothing gets what base gave.
example: >-
  With --gzip the new writer returns before --append is looked at, so using both overwrites the archive.
