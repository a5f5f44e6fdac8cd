"""The numbers that steer Baum-Welch. `tests/benchmarks/sweep_constants.py` varies each."""

# No probability falls below this, so unseen data stay possible and the E step cannot underflow.
FLOOR = 1e-15
# After k good steps the momentum is k / (k + this), as in Nesterov's method. EM is about six times
# slower with none.
MOMENTUM_LAG = 3
# Progress is judged over this share of the run, and at least this many iterations. EM also takes
# small steps while it leaves a saddle point, so shorter windows stop more runs too soon.
WINDOW_SHARE, LEAST_WINDOW = 0.1, 15
# A spectral start clusters the states at this many places. More would only cost time.
CLUSTERED_SYMBOLS = 20_000
# It keeps this share of a random start, because EM is slow to revive an edge that is near 0.
RANDOM_SHARE = 0.05
