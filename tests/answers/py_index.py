# An index keeps a few tuples from each batch. Parsing makes far more, and is what needs new arenas.
# bytes: 65000000
index = {}


def parse(batch):
    return [(line * 0.5, f"{batch}:{line}") for line in range(500)]


def add_to_index(batch):
    index[batch] = [(batch,) * 40 for _ in range(40)]  # ANSWER


for batch in range(4400):
    lines = parse(batch)
    add_to_index(batch)
