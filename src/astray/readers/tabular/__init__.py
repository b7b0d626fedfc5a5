"""Delimited text and Parquet, and the routes and sets that they hold."""
