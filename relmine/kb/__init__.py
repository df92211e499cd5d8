"""Loading a knowledge base: triples to entities, names, types, facts and relations."""
