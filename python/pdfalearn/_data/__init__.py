"""Symbols, samples of traces, and their prefix trie."""
