"""The models that judge a policy: a small network, a pretrained backbone or the user's own."""
