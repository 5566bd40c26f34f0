import logging

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# Whether a test has to compile depends on those before it.
logging.getLogger("tree_sim.accelerate").setLevel(logging.ERROR)
