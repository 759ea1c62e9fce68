"""From listings to cards and their partitions: identity, presence and names. No I/O."""
