"""Microphone arrays, altered audio and speech activity."""
