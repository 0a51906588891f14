"""Dipoles, rotational constants and stability: measured, calculated and learned."""
