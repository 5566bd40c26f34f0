"""The default architecture: LSTMs centred on each site, sampled through tables."""
