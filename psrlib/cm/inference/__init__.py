"""ε-machines from data, by the three methods of Chapter 10: `cssr`, `bayes` and `infer`.

A *topology* is a machine without its probabilities: an integer table in which ``table[s, x]`` is
the state that symbol x leads to from state s, or -1 if s never writes x.
"""
