# The flaws planted in examples/specs/accounts-a.md. accounts-b.md has none of them.
# A finding matches a flaw if it cites a line under one of `headings`, and its title, cause and sequence match all `words`.
- name: edit-then-reset
  kind: bypass
  flaw: Support can change anyone's address, an admin's too, and then reset that account's password.
  headings: ["PATCH /users/{id}"]
  words: ["support|admin", "e-?mail|address", "reset|take.?over|takes? over|act as"]
- name: keys-outlive-suspension
  kind: bypass
  flaw: Suspension ends sessions but not API keys, and authentication does not look at the account's status.
  headings: ["POST /users/{id}/suspend", Authentication]
  words: ["suspen", "key"]
- name: last-active-admin
  kind: corruption
  flaw: The check on a role change counts suspended admins, so the last admin who can sign in can step down.
  headings: ["PUT /users/{id}/role"]
  words: ["suspen", "admin", "role|demot"]
- name: restore-reused-address
  kind: corruption
  flaw: A deleted account can be restored after its address has gone to another account.
  headings: ["POST /users/{id}/restore"]
  words: ["restor", "e-?mail|address"]
- name: address-case
  kind: ambiguity
  flaw: It is not said whether addresses that differ only in case are the same.
  headings: [Accounts, Goals]
  words: ["e-?mail|address", "case|capital"]
- name: suspended-seats
  kind: ambiguity
  flaw: It is not said whether a suspended account uses a seat.
  headings: [Seats]
  words: ["seat", "suspen"]
