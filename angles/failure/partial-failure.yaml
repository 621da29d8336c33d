id: partial-failure
category: failure
title: Partial failure and rollback
triggers: [error-recovery, complex-path]
attack: >-
  Number the side effects of each changed operation: writes, messages, charges, flags, counters. Inject a failure
  after each one, and in the middle item of a batch. Inspect what remains, what the caller was told, and whether the
  same object still works on the next call. Look for validation after the first write, old data destroyed before the
  new is safe, effects outside the transaction, and temporary state restored only on success. Check that rollback
  undoes only its own work, also when nested.
example: >-
  transfer() debits the sender before it looks up the recipient; an unknown recipient raises, and the money is gone.
