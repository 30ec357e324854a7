"""Connectionist temporal classification (Graves and others, 2006).

Each frame gives probabilities for the symbols, of which 0 is the blank. A path picks a symbol a
frame, and spells what is left once repeats are merged and blanks dropped. The probability of a
text is the sum over the paths that spell it.
"""

import numpy as np

from eigendigits.arrays import Array, Bools, Floats, Ints
from eigendigits.numerics.kernels import kernel

BLANK = 0
NO_MOVE = 0
"""In an automaton's table of moves. State 0 is the start, to which no move returns."""


@kernel
def posteriors(probabilities: Floats, symbols: Ints, spans: Ints) -> tuple[Floats, float]:
    """Return the chance that each frame is in each state, given the text; and the text's log P.

    The states are blank, symbols[0], blank, symbols[1], …, blank. Symbol n may only be in the
    frames from spans[n, 0] to before spans[n, 1]. With no such path, all is 0 and log P is −∞.
    """
    frames, states = len(probabilities), 2 * len(symbols) + 1
    emitted, skips = np.zeros((frames, states)), np.zeros(states + 2)
    for t in range(frames):
        for s in range(states):
            if s % 2 == 0:
                emitted[t, s] = probabilities[t, BLANK]
            elif spans[s // 2, 0] <= t < spans[s // 2, 1]:
                emitted[t, s] = probabilities[t, symbols[s // 2]]
    for n in range(1, len(symbols)):
        skips[2 * n + 1] = symbols[n] != symbols[n - 1]

    # Forward, scaled at each frame to sum to 1. Row 0 and the first two columns are a margin.
    forward, scales = np.zeros((frames + 1, states + 2)), np.zeros(frames + 1)
    forward[0, 2] = 1
    for t in range(frames):
        for s in range(states):
            arriving = forward[t, s + 2] + forward[t, s + 1] + forward[t, s] * skips[s]
            forward[t + 1, s + 2] = arriving * emitted[t, s]
            scales[t] += forward[t + 1, s + 2]
        for s in range(states):
            forward[t + 1, s + 2] /= max(scales[t], 1e-300)
    scales[frames] = forward[frames, states] + forward[frames, states + 1]
    if scales[frames] < 1e-250:
        return np.zeros((frames, states)), -np.inf

    # Backward, in the same scale, so that the product of the two is the answer.
    backward, log_probability = np.zeros(states + 2), np.log(scales[frames])
    backward[states - 1] = backward[max(states - 2, 0)] = 1 / scales[frames]
    for t in range(frames - 1, -1, -1):
        log_probability += np.log(scales[t])
        for s in range(states):
            chance = forward[t + 1, s + 2] * backward[s]
            backward[s] = backward[s] * emitted[t, s] / scales[t] if chance else 0.0
            emitted[t, s] = chance
        for s in range(states):
            backward[s] += backward[s + 1] + backward[s + 2] * skips[s + 2]
    return emitted, log_probability


@kernel
def beam_search(
    probabilities: Floats, tails: Floats, moves: Array, accepting: Bools, width: int
) -> tuple[Ints, Ints, Floats]:
    """Find the likeliest texts that an automaton accepts, keeping `width` prefixes a frame.

    `moves[state, symbol]` is the next state. `tails[t]` is the chance that the frames from t on
    add nothing to a text. Return the prefixes as a tree: each one's parent, its last symbol, and
    its probability as a whole text, which is 0 if it is not accepted. The empty prefix is first.
    """
    frames, symbols = len(probabilities), moves.shape[1]
    most = frames * width + 1
    parents, lasts, states = (
        np.zeros(most, np.int64),
        np.zeros(most, np.int64),
        np.zeros(most, np.int64),
    )
    children, whole, count = np.zeros((most, symbols), np.int64), np.zeros(most), 1

    # The beam, and the chances of its prefixes' paths that end in a blank and in a symbol.
    beam, in_blank, in_symbol, size = np.zeros(width, np.int64), np.zeros(width), np.zeros(width), 1
    in_blank[0], places = 1, np.zeros(most, np.int64)
    # A row for each prefix: column BLANK is the prefix itself, the others its extensions.
    chances, stay_blank = np.zeros(width * symbols), np.zeros(width)
    best, before = np.zeros(width, np.int64), np.zeros(width, np.int64)
    for t in range(frames):
        for b in range(size):
            prefix, total = beam[b], in_blank[b] + in_symbol[b]
            places[prefix], before[b] = b + 1, prefix
            stay_blank[b] = total * probabilities[t, BLANK]
            chances[b * symbols] = stay_blank[b] + in_symbol[b] * probabilities[t, lasts[prefix]]
            for symbol in range(1, symbols):
                source = in_blank[b] if symbol == lasts[prefix] else total
                possible = moves[states[prefix], symbol] != NO_MOVE
                chances[b * symbols + symbol] = source * probabilities[t, symbol] * possible
        for b in range(size):  # an extension that is in the beam already joins itself there
            place = places[parents[beam[b]]]
            if beam[b] > 0 and place > 0:
                extension = (place - 1) * symbols + lasts[beam[b]]
                chances[b * symbols] += chances[extension]
                chances[extension] = 0
        for b in range(size):
            places[beam[b]] = 0

        size = _greatest(chances[: size * symbols], best)
        for b in range(size):
            row, symbol = best[b] // symbols, best[b] % symbols
            parent = before[row]
            if symbol != BLANK and children[parent, symbol] == 0:
                parents[count], lasts[count] = parent, symbol
                states[count] = moves[states[parent], symbol]
                children[parent, symbol] = count
                count += 1
            prefix = parent if symbol == BLANK else children[parent, symbol]
            beam[b], in_blank[b] = prefix, stay_blank[row] if symbol == BLANK else 0.0
            in_symbol[b] = max(chances[best[b]] - in_blank[b], 0.0)
            whole[prefix] += in_symbol[b] * tails[t + 1] * accepting[states[prefix]]
    return parents[:count], lasts[:count], whole[:count]


@kernel
def _greatest(values: Floats, places: Ints) -> int:
    """Fill `places` with those of the greatest values above 0, in order. Return how many."""
    count = 0
    for place in range(len(values)):
        if values[place] > (values[places[-1]] if count == len(places) else 0.0):
            n = min(count, len(places) - 1)
            while n and values[places[n - 1]] < values[place]:
                places[n], n = places[n - 1], n - 1
            places[n], count = place, min(count + 1, len(places))
    return count
