"""What is known of other sources, and the prior that is fitted to it."""
