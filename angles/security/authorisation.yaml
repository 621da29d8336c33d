id: authorisation
category: security
title: Authorisation and request forgery
triggers: [interaction, configuration]
attack: >-
  For each changed entry point, find the lines that check who calls and whether they may touch this very object. Call
  it as nobody, as another user or tenant, and with revoked rights. Swap ids, nested and bulk ones too, and submit
  extra fields such as owner or role. Check lists, exports and what happens when the check itself fails. Look for
  state changed by GET or without a CSRF token, and for redirects, origins or fetched URLs accepted by prefix or
  substring.
example: >-
  /projects/1/invoices/77 checks membership of project 1, then loads invoice 77 without checking that it belongs
  there.
