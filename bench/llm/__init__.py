"""Runs llama.cpp with the plugin, and measures it with and without."""
