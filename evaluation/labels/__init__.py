"""Labels on real questions, and the replays and refits that use them."""
