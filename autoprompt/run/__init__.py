"""What every run shares: its folder, inputs and journal, its workers, and the final test."""
