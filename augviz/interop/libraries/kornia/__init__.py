"""Run Kornia pipelines. They cannot be imported or exported."""
