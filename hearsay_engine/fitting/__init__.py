"""What a voter fits itself with: rows and their cached measurements, folds, and the fitting methods."""
