"""The code that runs beside a user's pipeline: in a worker process, or in a notebook's own."""
