"""Entity linking: sentences and names to mentions that are linked to entities."""
