"""Records, columnar tables, settings, errors and the plug-in registry."""
