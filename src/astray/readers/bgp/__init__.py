"""Readers of BGP dumps and updates."""
