"""Formulas that every back end shares. They are written with the functions of `xp`."""
