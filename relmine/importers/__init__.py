"""Converting other tools' labelled formats to the tables of a run."""
