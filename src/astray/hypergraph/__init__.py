"""The mathematics of 0/1 rows: mixtures, annotations, Walsh estimation and constellations."""
