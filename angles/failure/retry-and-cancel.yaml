id: retry-and-cancel
category: failure
title: Retry, time-out and cancellation
triggers: [error-recovery, stress]
attack: >-
  Suppose that an operation succeeds but its answer is lost, and it runs again: find the duplicated effect. Check that
  each attempt starts from fresh state, with streams rewound, that permanent errors are not retried, and that the last
  failure is reported. Count attempts at limits of zero and one. Follow each time-out to the call that blocks,
  checking its unit and whether it restarts. Cancel at each wait, and see whether work stops. Use a fake peer that
  stalls, or fails once.
example: >-
  The upload is retried with the same half-read stream, so the second attempt stores a truncated file and reports
  success.
