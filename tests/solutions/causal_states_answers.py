"""Families of answers to causal-states. One argument takes each from right to wrong."""


def grouping(key):
    """Histories share a group if `key`, an expression in their forecast `row`, is the same."""
    return f"""
def group_histories(P, length):
    groups = {{}}
    for h in np.ndindex(P.shape[:length]):
        if P[h].any():
            row = P[h].ravel() / P[h].sum()
            groups.setdefault(tuple({key}), []).append(h)
    return list(groups.values())
"""


_QUOTIENT = """
    kept = sorted(set(label))
    merged = np.zeros((k, len(kept), len(kept)))
    for x, i, j in np.argwhere(T):
        if i == label.index(label[i]):
            merged[x, kept.index(label[i]), kept.index(label[j])] += T[x, i, j]
    return merged
"""


def refining(rounds="m", symbols="range(k)"):
    return f"""
def merge_states(T):
    k, m, _ = T.shape
    delta, names = update_table(T).tolist(), {{}}
    label = [names.setdefault(tuple(row), len(names)) for row in T.sum(axis=2).T.round(9)]
    for _ in range({rounds}):
        names = {{}}
        keys = [(a, *[label[d[x]] for x in {symbols} if d[x] >= 0]) for a, d in zip(label, delta)]
        label = [names.setdefault(key, len(names)) for key in keys]
{_QUOTIENT}"""


# Right, but it recurses once for each symbol, and has the stack for only 100.
RECURSIVE_MERGE = f"""
def merge_states(T):
    k, m, _ = T.shape
    delta, emits = update_table(T).tolist(), T.sum(axis=2).T.round(9).tolist()
    def alike(i, j, assumed):
        if len(assumed) > 100:
            raise RecursionError
        if i == j or (i, j) in assumed:
            return True
        assumed.add((i, j))
        return emits[i] == emits[j] and all(
            alike(a, b, assumed) for a, b in zip(delta[i], delta[j]) if a >= 0
        )
    label = [next(j for j in range(m) if alike(i, j, set())) for i in range(m)]
{_QUOTIENT}"""


def by_blocks(lengths, stop="U[-1] <= tolerance", extra="0"):
    """It calls block_curves for each of `lengths` in turn, until `stop` holds."""
    return f"""
def excess_entropy(T, tolerance):
    T = merge_states(T)
    for n in {lengths}:
        H, U = block_curves(T, n)
        if {stop}:
            break
    return H[-1] - n * rate_and_complexity(T)[0] + {extra}
"""


def ignoring_tolerance(stop):
    return f"""
def excess_entropy(T, tolerance):
    T = merge_states(T)
    H, U = block_curves(T, 100)
    n = np.argmax(U < {stop})
    return H[n] - n * rate_and_complexity(T)[0]
"""


def by_pools(longest, stop="doubt <= tolerance"):
    """It carries its own pools for `longest` symbols, or until `stop` holds."""
    return f"""
def excess_entropy(T, tolerance):
    T = merge_states(T)
    rate, total = rate_and_complexity(T)[0], 0
    pools, seen = {{tuple(markov.stationary(T.sum(axis=0))): 1.0}}, {{}}
    for _ in range({longest}):
        for b in pools.keys() - seen:
            rows = np.array(b) @ T
            after = [(tuple((r / r.sum()).round(12)), r.sum()) for r in rows if r.any()]
            seen[b] = entropy(b), entropy(rows.sum(axis=1)) - rate, after
        doubt = sum(p * seen[b][0] for b, p in pools.items())
        if {stop}:
            break
        pools, shorter = {{}}, pools
        for b, p in shorter.items():
            total += p * seen[b][1]
            for key, chance in seen[b][2]:
                pools[key] = pools.get(key, 0) + p * chance
    return total
"""


# It reads no blocks: the extra losses of all the beliefs satisfy a linear system.
EXACT_EXCESS = """
def excess_entropy(T, tolerance):
    T = merge_states(T)
    beliefs, W = [markov.stationary(T.sum(axis=0))], np.zeros((100, 100))
    for i, b in enumerate(beliefs):
        for row in filter(np.any, b @ T):
            gaps = [np.abs(row / row.sum() - known).max() for known in beliefs]
            if min(gaps) > 1e-10:
                beliefs.append(row / row.sum())
                gaps.append(0)
            W[i, np.argmin(gaps)] += row.sum()
    n = len(beliefs)
    extra = np.array([entropy((b @ T).sum(axis=1)) for b in beliefs]) - rate_and_complexity(T)[0]
    settled = markov.stationary(W[:n, :n])
    return np.linalg.solve(np.eye(n) - W[:n, :n] + settled, extra)[0]
"""


def speakers(differ):
    """`differ` compares the counts a and b, or the frequencies f and g, of the next two symbols."""
    return f"""
def identify(tape, sync):
    from scipy.stats import chi2_contingency
    def follows(history):
        return words.count(tape, len(history) + 2)[history]
    def p_value(a, b):
        return chi2_contingency([a[a + b > 0], b[a + b > 0]], correction=False).pvalue
    def differ(a, b):
        f, g = a / a.sum(), b / b.sum()
        return {differ}
    states, T = [(sync, follows(sync))], np.zeros((tape.max() + 1, 8, 8))
    for i, (history, counts) in enumerate(states):
        for x in np.flatnonzero(counts.sum(axis=1)):
            ahead = follows((*history, x))
            j = [*(differ(ahead, known) for _, known in states), False].index(False)
            if j == len(states) < 7:
                states.append(((*history, x), ahead))
            T[x, i, j] = counts[x].sum() / counts.sum()
    return T[:, : len(states), : len(states)]
"""
