# cython: language_level=3, boundscheck=False, wraparound=False
"""The cheapest way through a graph of phones, each of which takes three frames or more."""
import numpy as np

cdef enum:
    NEVER = 1 << 30
    STAYED = 128  # marks a choice; the rest of it says which arc was taken


def best_path(const short[:, ::1] costs, const int[:, ::1] columns, const int[::1] tolls,
              const int[::1] firsts, const int[::1] sources):
    """Each frame's node and the cost in all, from the first node to the last, or None.

    A node pays its three `columns` of `costs` a frame, and its toll once. Node n follows any of
    sources[firsts[n]:firsts[n + 1]], which are fewer than 128 and all come before it.
    """
    cdef int frames = costs.shape[0], nodes = columns.shape[0]
    cdef int[:, ::1] paid = np.full((nodes, 3), NEVER, np.int32)  # after 1, 2, or more frames
    cdef unsigned char[:, ::1] choices = np.empty((frames, nodes), np.uint8)
    cdef int frame, node, arc, entry, choice, cost
    for frame in range(frames):
        for node in range(nodes - 1, -1, -1):
            entry, choice = NEVER if node or frame else 0, 0
            for arc in range(firsts[node], firsts[node + 1]):
                if paid[sources[arc], 2] < entry:
                    entry, choice = paid[sources[arc], 2], arc - firsts[node]
            cost = (costs[frame, columns[node, 0]] + costs[frame, columns[node, 1]]
                    + costs[frame, columns[node, 2]])
            choices[frame, node] = choice + STAYED * (paid[node, 2] <= paid[node, 1])
            paid[node, 2] = min(min(paid[node, 2], paid[node, 1]) + cost, NEVER)
            paid[node, 1] = min(paid[node, 0] + cost, NEVER)
            paid[node, 0] = min(entry + tolls[node] + cost, NEVER)
    if paid[nodes - 1, 2] == NEVER:
        return None
    path, node, frame = np.empty(frames, np.intp), nodes - 1, frames - 1
    while frame >= 0:
        entry = frame
        while choices[entry, node] & STAYED:
            entry -= 1
        entry -= 2
        path[entry:frame + 1] = node
        if entry:
            node = sources[firsts[node] + (choices[entry, node] & ~STAYED)]
        frame = entry - 1
    return path, paid[nodes - 1, 2]
