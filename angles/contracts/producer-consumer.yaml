id: producer-consumer
category: contracts
title: Producer and consumer shapes
triggers: [interaction, simple-path]
attack: >-
  Wherever data crosses a boundary (function, queue, file, template, database, client and server), put the writer
  beside the reader. Compare field names, nesting, types, units, nullability, order and status codes. Enumerate every
  shape the producer can emit, including early returns, errors and new enum members, and find the consumer's branch
  for each. Distrust fixtures and casts, which show what the author assumed. Feed the real producer's output to the
  real consumer. Check that generated code, queries or markup are valid for whatever reads them.
example: >-
  The endpoint now returns {"items": [...]} while the page still reads `response.length`, and shows "No results".
