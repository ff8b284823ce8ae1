"""Corruptions, the Turing test and a judge's report card."""
