"""Turn samples and their labels into pictures for the app, contact sheets and reports."""
