"""The figures of arXiv:2206.10782 and of N. Sato's DIS 2018 talk, from stored runs."""
