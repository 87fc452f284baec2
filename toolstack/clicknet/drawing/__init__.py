"""Pictures of topologies and of Click graphs."""
