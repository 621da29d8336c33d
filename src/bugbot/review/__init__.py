"""The review: hunt, prove and judge until a fresh round adds nothing."""
