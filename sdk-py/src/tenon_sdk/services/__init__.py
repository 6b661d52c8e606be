"""What clients and plugins both ask of the broker."""
