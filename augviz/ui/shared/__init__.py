"""Code that several pages use. `browser/` holds the JavaScript helpers that they share."""
