"""Obeys commands at a stop, and saves steps. It knows no framework."""
