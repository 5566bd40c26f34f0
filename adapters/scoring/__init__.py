"""Count exactly how many pairs of homologous bases an aligner got right."""
