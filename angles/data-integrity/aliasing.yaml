id: aliasing
category: data-integrity
title: Aliasing and mutation
triggers: [interaction, complex-path]
attack: >-
  For every in-place write, ask who else holds that object: the caller, a default argument, a class attribute, a
  cache, another instance. Suspect removed copies, shallow copies of nested data, returned internals and closures over
  loop variables. Call twice with the same argument, and compare it before and after. Mutate a result, then call
  again. Change a clone, then inspect its source. Pass a one-shot iterator wherever input is read twice, and look for
  collections modified while they are being walked.
example: >-
  with_headers() updates the client's own dictionary instead of a copy, so one request's token goes out with every
  later request.
