"""Readers of users' files. Bad input raises InputError, naming the file and the place."""
