"""What is known of items apart from their events: text and item vectors."""
