"""What can be learned of an environment by reading `train`, with no evaluation."""
