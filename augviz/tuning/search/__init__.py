"""Search for the policy that trains best."""
