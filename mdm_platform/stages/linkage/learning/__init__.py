"""Learning from stewards' decisions: a random forest that corrects the weights which the data alone gave."""
