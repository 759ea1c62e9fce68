"""Starts and bounds workers, and applies what they observe."""
