"""The gate: built-in checks, users' suites and leaks."""
