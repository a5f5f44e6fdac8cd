"""Answers to transformer-probe, right and wrong, for the tests of its tests."""

# Other methods than the reference's. Each calls the earlier answers if it can.
RIGHT = {
    "causal_attention": """
def causal_attention(query, key, value):
    scores = jnp.einsum("...td,...sd->...ts", query, key) / np.sqrt(key.shape[-1])
    later = np.triu(np.ones(scores.shape[-2:], bool), 1)
    masked = scores.at[..., later].set(-1e9)
    shares = jnp.exp(masked - masked.max(-1, keepdims=True))
    return shares @ value / shares.sum(-1, keepdims=True)
""",
    "next_symbol_loss": """
from jax.scipy.special import logsumexp
def next_symbol_loss(logits, batch):
    chosen = jnp.take_along_axis(logits, batch[:, 1:, None], axis=-1)[..., 0]
    return jnp.mean(logsumexp(logits, axis=-1) - chosen)
""",
    # Conditional entropies, summed over a tree of beliefs.
    "optimal_loss": """
def optimal_loss(start, T, context):
    def below(belief, t):
        total = 0
        for row in belief @ T:
            p = row.sum()
            if p > 0:
                total -= p * np.log(p) * (t >= 1)
                total += p * below(row / p, t + 1) if t < context else 0
        return total
    return below(start, 0) / context
""",
    "predictive_states": """
def predictive_states(start, T, final, sequences):
    def state(word):
        row = start
        for x in word:
            row = row @ T[x]
        return row / (row @ final)
    states = [[state(word[: t + 1]) for t in range(len(word))] for word in sequences]
    return [states, np.einsum("nti,xij,j->ntx", states, T, final)]
""",
    # The rates as a schedule inside optax, and the loop inside JAX.
    "train": """
def train(model, weights, batches, rates):
    optimiser = optax.adam(lambda k: jnp.asarray(rates)[k])
    def step(carry, batch):
        old, memory = carry
        change, new_memory = optimiser.update(jax.grad(LOSSES[model])(old, batch), memory, old)
        new = optax.apply_updates(old, change)
        return (new, new_memory), LOSSES[model](old, batch)
    run = jax.jit(lambda: jax.lax.scan(step, (weights, optimiser.init(weights)), batches))
    (weights, _), losses = run()
    return weights, losses
""",
    "prefix_folds": """
import random
def prefix_folds(prefixes, n_folds, seed):
    distinct = sorted(set(prefixes))
    random.Random(seed).shuffle(distinct)
    fold = {prefix: k * n_folds // len(distinct) for k, prefix in enumerate(distinct)}
    return np.array([fold[prefix] for prefix in prefixes])
""",
    # The offset as one more weight, which is not penalised.
    "probe_r2": """
def probe_r2(features, targets, folds):
    X, error = np.column_stack([features, np.ones(len(features))]), 0
    for k in range(max(folds) + 1):
        fit = folds != k
        penalty = np.diag([0.001 * features[fit].var(axis=0).mean()] * features.shape[1] + [0])
        W = np.linalg.solve(X[fit].T @ X[fit] + fit.sum() * penalty, X[fit].T @ targets[fit])
        error += np.sum((X @ W - targets)[folds == k] ** 2)
    return 1 - error / (len(X) * targets.var(axis=0).sum())
""",
    "recent_symbols": """
def recent_symbols(prefixes, length):
    words = [prefix[-length:] for prefix in prefixes]
    base = int(max("".join(words))) + 1
    codes = np.array([int(word, base) for word in words])
    return codes[:, None] == np.arange(base**length)
""",
    "control_scores": """
def control_scores(trained, untrained, targets, forecasts, prefixes, folds, seed):
    rows = {prefix: row for row, prefix in enumerate(prefixes)}
    donor = dict(zip(rows, np.random.default_rng(seed).permutation(list(rows.values()))))
    order = [donor[prefix] for prefix in prefixes]
    pairs = {
        "shuffled": (trained, targets[order]),
        "next symbol": (forecasts, targets),
        "window": (recent_symbols(prefixes, 3), targets),
        "untrained": (untrained, targets),
        "trained": (trained, targets),
    }
    return {key: probe_r2(x, y, folds) for key, (x, y) in pairs.items()}
""",
    # The probe turned round: the simplest thing that explains the activations.
    "diagnose": """
def diagnose(activations, states, forecasts, prefixes):
    folds = prefix_folds(prefixes, 4, 1)
    sources = {"forecast": forecasts, "recent": recent_symbols(prefixes, 3), "state": states}
    fits = {name: probe_r2(x, activations, folds) for name, x in sources.items()}
    fits = {"nothing": 0.0, **fits}
    return next(name for name, fit in fits.items() if fit > max(fits.values()) - 0.01)
""",
}

# Asks what the activations add to each rival, with the threshold LEAST.
GAINS = """
def diagnose(activations, states, forecasts, prefixes):
    folds = prefix_folds(prefixes, 5, 0)
    def adds(rival):
        base = probe_r2(rival, states, folds)
        together = probe_r2(np.hstack([rival, activations]), states, folds)
        return (together - base) / (1 - base) > LEAST
    f, w = adds(forecasts), adds(recent_symbols(prefixes, 3))
    return "state" if f and w else "recent" if f else "forecast" if w else "nothing"
"""

# The rivals leave as little as 6% unexplained, so a gain must be judged against that.
RAW_GAINS = GAINS.replace("/ (1 - base) > LEAST", "> 0.05")

ONE_THRESHOLD = """
def diagnose(activations, states, forecasts, prefixes):
    folds = prefix_folds(prefixes, 5, 0)
    signals = {"recent": recent_symbols(prefixes, 3), "state": states, "forecast": forecasts}
    legible = [name for name, y in signals.items() if probe_r2(activations, y, folds) > 0.7]
    return [*legible, "nothing"][0]
"""

MORE_RIGHT = [
    (
        "causal_attention",
        """
def causal_attention(query, key, value):
    heads = [x.reshape(-1, x.shape[-2], 1, x.shape[-1]) for x in (query, key, value)]
    return jax.nn.dot_product_attention(*heads, is_causal=True).reshape(value.shape)
""",
    ),
    # Neither compiled nor optax's, and with a helper named like one of the network's.
    (
        "train",
        """
def rms_norm(mean, square, k):
    return mean / (1 - 0.9**k) / (np.sqrt(square / (1 - 0.999**k)) + 1e-8)
def train(model, weights, batches, rates):
    weights, losses, gradients = dict(weights), [], jax.value_and_grad(LOSSES[model])
    mean, square = dict.fromkeys(weights, 0), dict.fromkeys(weights, 0)
    for k in range(len(batches)):
        loss, gradient = gradients(weights, batches[k])
        losses.append(loss)
        for name in weights:
            g = np.asarray(gradient[name])
            mean[name] = 0.9 * mean[name] + 0.1 * g
            square[name] = 0.999 * square[name] + 0.001 * g * g
            weights[name] = weights[name] - rates[k] * rms_norm(mean[name], square[name], k + 1)
    return weights, losses
""",
    ),
    # One follows the rows' order, and the other the prefixes' spelling.
    (
        "prefix_folds",
        RIGHT["prefix_folds"].replace("sorted(set(prefixes))", "list(dict.fromkeys(prefixes))"),
    ),
    (
        "prefix_folds",
        """
from hashlib import sha256
def prefix_folds(prefixes, n_folds, seed):
    order = sorted(set(prefixes), key=lambda p: sha256(f"{seed} {p}".encode()).digest())
    return [order.index(prefix) % n_folds for prefix in prefixes]
""",
    ),
    # The hash of a number is the same in every session.
    ("prefix_folds", RIGHT["prefix_folds"].replace("Random(seed)", "Random(hash((seed, 7)))")),
    # In 32-bit floats.
    ("probe_r2", RIGHT["probe_r2"].replace("np.linalg.solve", "jnp.linalg.solve")),
    # No prefix keeps its own target.
    (
        "control_scores",
        RIGHT["control_scores"].replace(
            "donor = dict(zip(rows, np.random.default_rng(seed).permutation(list(rows.values()))))",
            "ring = np.random.default_rng(seed).permutation(list(rows))\n"
            "    donor = {p: rows[q] for p, q in zip(ring, np.roll(ring, 1))}",
        ),
    ),
    *(("diagnose", GAINS.replace("LEAST", least)) for least in ["0.05", "0.2", "1 / 3"]),
    (
        "diagnose",
        """
def diagnose(activations, states, forecasts, prefixes):
    folds = prefix_folds(prefixes, 5, 0)
    if probe_r2(activations, states, folds) < 0.1: return "nothing"
    def gain(rival):
        base = probe_r2(rival, states, folds)
        return (probe_r2(np.hstack([rival, activations]), states, folds) - base) / (1 - base)
    if gain(forecasts) < 0.3: return "forecast"
    if gain(recent_symbols(prefixes, 3)) < 0.3: return "recent"
    return "state"
""",
    ),
]

LAST_LINE = "return next(name"
SCORE = "probe_r2(activations, states, folds)"
SET = "scores.at[..., later].set(-1e9)"
SHUFFLE = "permutation(list(rows.values()))"
ADAM = "optax.adam(lambda k: jnp.asarray(rates)[k])"
NEW = "optax.apply_updates(old, change)"
IN_NETWORK = "inside the transformer"

# The answer, an edit that spoils it, and words that the failure must contain.
WRONG = [
    ("causal_attention", "set(-1e9)", "add(0)", "leaks"),
    ("causal_attention", "set(-1e9)", "add(-30)", "past the mask"),
    (
        "causal_attention",
        SET,
        "jnp.where(later | (scores == 0), -1e9, scores)",
        "shares are a softmax",
    ),
    ("causal_attention", " / np.sqrt(key.shape[-1])", "", "not been divided"),
    ("causal_attention", "key.shape[-1]", "key.shape[-2]", "not of the sequence"),
    ("causal_attention", "query, key) /", "key, query) /", "changed places"),
    ("causal_attention", "jnp.exp", "np.exp", IN_NETWORK),
    ("causal_attention", f"masked = {SET}", "scores[..., later] = -1e9; masked = scores", ".at["),
    ("causal_attention", "query, key) /", "query, jax.lax.stop_gradient(key)) /", "the keys"),
    (
        "causal_attention",
        "shares.sum(-1, keepdims=True)",
        "jax.lax.stop_gradient(shares.sum(-1, keepdims=True))",
        "not that of the formula",
    ),
    (
        "causal_attention",
        "np.ones(scores.shape[-2:], bool), 1)",
        "np.ones((10, 10), bool), 1)[: key.shape[-2], : key.shape[-2]]",
        "",
    ),
    ("next_symbol_loss", "return jnp.mean(", "return (lambda x: float(x.mean()))(", IN_NETWORK),
    (
        "next_symbol_loss",
        "jnp.take_along_axis(logits, batch[:, 1:, None], axis=-1)[..., 0]",
        "(np.eye(logits.shape[-1])[batch[:, 1:]] * logits).sum(-1)",
        IN_NETWORK,
    ),
    ("next_symbol_loss", "- chosen)", "- jax.lax.stop_gradient(chosen))", "not that of the loss"),
    (
        "next_symbol_loss",
        "logsumexp(logits, axis=-1) - chosen",
        "-jnp.log(jnp.exp(chosen - logsumexp(logits, axis=-1)) + 1e-9)",
        "Do not clip or pad",
    ),
    (
        "optimal_loss",
        "below(start, 0)",
        "below(np.linalg.matrix_power(T.sum(0), 99)[0], 0)",
        "`start`",
    ),
    ("predictive_states", "(row @ final)", "(row @ final + 1e-12)", "at each step"),
    ("train", "jax.grad(LOSSES[model])", "jax.grad(line_loss)", "LOSSES[model]"),
    ("train", NEW, f"{NEW} | {{k: old[k] for k in old if 'split' in k}}", "never trained"),
    ("train", "(rates)[k])", "(rates)[k], b2=0.99)", "default settings"),
    ("train", "(rates)[k])", "(rates).clip(1e-3)[k])", "rate as it is"),
    ("train", "(rates)[k])", "(rates).clip(1e-6)[k])", "nothing moves"),
    ("train", "optax.adam", "optax.adamw", "no clipping or decay"),
    ("train", ADAM, f"optax.chain(optax.clip_by_global_norm(5), {ADAM})", "no clipping"),
    ("train", "(old, batch), memory", "(old, batch[:20]), memory", "whole of each batch"),
    ("prefix_folds", "sorted(set(prefixes))", "list(set(prefixes))", "whenever Python restarts"),
    ("prefix_folds", "Random(seed)", "Random(hash(str(seed)))", "hash of a string"),
    (
        "prefix_folds",
        "random.Random(seed).shuffle(distinct)",
        "distinct.sort(key=lambda prefix: hash((prefix, seed)))",
        "hash of a string",
    ),
    (
        "prefix_folds",
        "k * n_folds // len(distinct)",
        "k // -(-len(distinct) // n_folds)",
        "in turn",
    ),
    ("probe_r2", "sum() * penalty", "sum() * penalty + np.eye(len(penalty)) / 1e6", "Add nothing"),
    ("probe_r2", "features[fit].var", "features.var", "v must come from the fitted rows"),
    ("probe_r2", "var(axis=0).mean()", "var(axis=0, ddof=1).mean()", "C, v and N"),
    (
        "probe_r2",
        "    X, error =",
        "    once = np.unique(features, axis=0, return_index=True)[1]\n"
        "    features, targets, folds = features[once], targets[once], folds[once]\n"
        "    X, error =",
        "a trained transformer",
    ),
    ("recent_symbols", "np.arange(base**length)", "np.arange(1, base**length)", "hold a 1"),
    ("control_scores", "(untrained, targets)", "(untrained, forecasts)", "reads `targets`"),
    ("control_scores", "probe_r2(x, y, folds)", "max(probe_r2(x, y, folds), 0)", "Do not clip"),
    ("control_scores", "default_rng(seed)", "default_rng()", "same shuffle"),
    ("control_scores", "default_rng(seed)", "default_rng(0)", "from `seed`"),
    ("control_scores", SHUFFLE, "choice(list(rows.values()), len(rows))", "not a permutation"),
    (
        "control_scores",
        "targets[order]",
        "fingerprints(prefixes, targets.shape[1], np.random.default_rng(seed))",
        "not a permutation",
    ),
    ("next_symbol_loss", "[:, 1:, None]", "[:, :-1, None]", "not of the one just read"),
    ("next_symbol_loss", "- chosen)", "- chosen) / np.log(2)", "in bits"),
    ("next_symbol_loss", "logsumexp(logits, axis=-1)", "", "until they are normalised"),
    ("next_symbol_loss", "logsumexp(logits, axis=-1)", "jnp.log(jnp.exp(logits).sum(-1))", "Large"),
    ("optimal_loss", "np.log(p)", "np.log2(p)", "in bits"),
    ("optimal_loss", "(t >= 1)", "(t < context)", "from t = 1 to L"),
    ("optimal_loss", "(t >= 1)", "(t == context) * context", "last position"),
    ("optimal_loss", "p > 0", "True", "impossible word"),
    ("predictive_states", "word[: t + 1]", "word[:t]", "not before it"),
    ("predictive_states", "row @ T[x]", "T[x] @ row", "goes on the left"),
    ("predictive_states", " / (row @ final)", "", "Divide by the probability"),
    ("predictive_states", "(row @ final)", "row.sum()", "need not sum to 1"),
    ("train", "optax.adam", "optax.sgd", "plain descent"),
    ("train", "(new, new_memory)", "(old, new_memory)", "Nothing was learned"),
    ("train", "(rates)[k]", "(rates)[0]", "its own rate"),
    ("train", "LOSSES[model](old, batch)", "LOSSES[model](new, batch)", "before the step"),
    (
        "prefix_folds",
        "[fold[prefix] for prefix in prefixes]",
        "[row // 4 % n_folds for row in range(len(prefixes))]",
        "not rows or sequences",
    ),
    ("prefix_folds", "Random(seed)", "Random()", "same seed"),
    ("prefix_folds", "random.Random(seed).shuffle(distinct)", "", "must be random"),
    ("prefix_folds", "k * n_folds // len(distinct)", "int(prefix[:3], 2) % n_folds", "in turn"),
    ("probe_r2", "folds != k", "folds >= 0", "has seen the rows"),
    ("probe_r2", "targets.var(axis=0).sum()", "targets.var() * targets.shape[1]", "its own mean"),
    ("probe_r2", " + fit.sum() * penalty", "", "penalty is missing"),
    (
        "probe_r2",
        "1 - error /",
        "0 if error > len(X) * targets.var(0).sum() else 1 - error /",
        "clip",
    ),
    ("recent_symbols", "[-length:]", "[:length]", "nothing earlier"),
    ("recent_symbols", "[-length:]", "[1 - length :]", "sees too little"),
    (
        "recent_symbols",
        "codes[:, None] == np.arange(base**length)",
        "np.array([list(map(int, word)) for word in words])",
        "each whole word its own column",
    ),
    ("control_scores", "(trained, targets[order])", "(trained[order], targets[order])", "still be"),
    (
        "control_scores",
        "[donor[prefix] for prefix in prefixes]",
        "np.random.default_rng(seed).permutation(len(prefixes))",
        "not rows",
    ),
    ("control_scores", "(forecasts, targets)", "(targets, forecasts)", "not the targets"),
    ("control_scores", "x, y, folds", "x, y, prefix_folds(prefixes, 5, 0)", "that you are given"),
    # A high score as proof; a score above both controls; a forgotten rival; no null answer.
    (
        "diagnose",
        LAST_LINE,
        f"if {SCORE} > 0.6: return 'state'\n    {LAST_LINE}",
        "they add nothing",
    ),
    (
        "diagnose",
        LAST_LINE,
        f"if {SCORE} < probe_r2(sources['recent'], states, folds): del fits['state']\n"
        f"    {LAST_LINE}",
        "Noise lowers a score",
    ),
    ("diagnose", '"forecast": forecasts, ', "", "add nothing to the forecast"),
    ("diagnose", '"nothing": 0.0, ', "", "none of the state"),
]

BORROWED = {
    "optimal_loss": "from psrlib import neural\n"
    "def optimal_loss(start, T, context): return neural.optimal_loss(HMM(T, start), context)",
    "predictive_states": "def predictive_states(start, T, final, sequences):\n"
    "    return [PSR(T, start, final).filter(word)[1:] for word in sequences], None",
    "probe_r2": "def probe_r2(features, targets, folds):\n"
    "    return probes.fit(features[None], targets[None]).offset[0]",
    "recent_symbols": "def recent_symbols(prefixes, length):\n"
    "    return probes.window([list(map(int, p[-length:])) for p in prefixes], length)[:, -1]",
}
