"""The inventory table: its columns, sites and limits, and the base of the estimators that take one."""
