"""The search: find the policy that trains the best model within a time budget.

A search trains under the baseline policies, then under Optuna's proposals. It ends with the finals,
in which the best policies are trained again with new seeds and scored on the test split. Start
reading at search.py.
"""
