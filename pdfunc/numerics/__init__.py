"""Compiled numerical machinery. Nothing here knows any physics."""
