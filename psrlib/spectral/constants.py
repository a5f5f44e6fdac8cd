"""The numbers that steer the spectral learner. `tests/benchmarks/sweep_constants.py` varies each.

A basis of size K holds the words whose frequency is at least 1 / 2K. N is the number of symbols.
"""

# The first basis has this size for each common symbol. A larger one gains little, and costs time.
COARSEST = 16.0
# But it is no larger than N over this, since in a small sample every word adds to the noise.
SYMBOLS_PER_WORD = 100.0
# Each basis is this many times the last. A smaller step costs more time.
GROWTH = 4.0
# The last is this times √N, since rarer words cost time and add only noise.
FINEST = 12.0
# Up to this N every basis is tried: that is quick, and one comparison is too noisy to stop on.
SMALL_SAMPLE = 10_000
# Limits on time and memory.
LONGEST_WORD, LARGEST_BASIS, LARGEST_RANK = 16, 8192, 200

# A singular value this many times its noise level is kept without a second opinion.
MARGIN = 1.5
# A larger model must gain this many nats on the held-out data, or noise would often win.
WORTHWHILE = 2.0
# How many ranks, and how many smoothings, the held-out data choose among.
RUNGS = 8
# The share of the data that is held out, and a limit that saves time.
HELD_OUT, MOST_HELD_OUT = 0.2, 40_000
# It is spread over blocks, to be typical. Short blocks would mostly measure how a model starts.
MOST_BLOCKS, SYMBOLS_PER_BLOCK = 10, 1000

# Smoothing may range from this many counts to this share. The choice matters more than any other.
LEAST_SMOOTHING, MOST_SMOOTHING = 3.0, 0.3
# A probability cannot be told from 0 below this many times 1/√N, as a share of its average.
# The share has a cap, or a small sample would make the model forget at most steps.
RESET_ERRORS, MOST_RESET = 5.0, 0.1
# The total of negative probability that pulls a state half way to the average. Real data need it.
HALF_PULL = 0.5

# For speed, a few singular values are found first, and then so many times more if all are needed.
FIRST_LOOK, LOOK_GROWTH = 5, 3
# Beyond this many words they are found by iteration, to this tolerance.
DENSE_LIMIT, SVD_TOL = 100, 1e-2
# How many singular values `spectrum` shows, at most, beyond a rank that the user has fixed.
SHOWN = 8
