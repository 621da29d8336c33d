"""The pre-push hook. A push that has a receipt must be quick, so the engine is imported late."""
