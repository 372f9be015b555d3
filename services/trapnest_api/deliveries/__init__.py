"""What the connector has sent to other systems, and what it still has to send."""
