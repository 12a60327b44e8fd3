"""A checked model, written out in the words that rxode2 reads in the same way."""
