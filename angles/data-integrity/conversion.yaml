id: conversion
category: data-integrity
title: Normalisation and type conversion
triggers: [boundary, complex-path]
attack: >-
  Trace each value through every cast, trim, case fold, rounding, decoding and sort. Find two different inputs that
  become equal, and two equal ones that stay different. Check that writing, lookup and comparison all normalise alike,
  and exactly once. List the types that base accepted, then pass the less usual ones: bytes, numeric strings,
  booleans, decimals, enums, tuples, subclasses. Look for lost precision, leading zeros or signs, and for type tests
  whose order lets a general case swallow a special one.
example: >-
  Sign-up now lowercases e-mail addresses and login does not, so Ann@example.com cannot get back in.
