"""What every part of a run shares: its options, its connection to Atlas and its report."""
