"""The guard, which watches zones for wild birds and fires deterrents at them."""
