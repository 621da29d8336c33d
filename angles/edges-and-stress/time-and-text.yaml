id: time-and-text
category: edges-and-stress
title: Time and unusual text
triggers: [boundary, configuration]
attack: >-
  For time, try midnight, month and year ends, 29 February, both daylight-saving changes and a zone far from UTC. Look
  for naive mixed with aware values, seconds with milliseconds, wall clocks measuring durations, and a now that is
  computed only once. For text, try accents in both Unicode forms, emoji, non-Latin digits, letters whose case changes
  their length, CRLF, a BOM, and leading, trailing or repeated whitespace. Check whether each length and offset counts
  bytes, code units or characters, and whether its user agrees.
example: >-
  Content-Length is taken from len(text) before encoding, so any reply that contains "é" is cut short.
