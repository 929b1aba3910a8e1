"""Small objects and little else: builds, groups, sorts and drops rows of dicts, tuples and floats."""

from collections import defaultdict


def report(day):
    rows = [{"id": n, "name": f"item {n}", "price": n * 0.5, "tags": [day, n % 7]} for n in range(20_000)]
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row["tags"])].append((row["name"], row["price"] * 1.2))
    return {key: sorted(group)[:3] for key, group in groups.items()}


reports = [report(day) for day in range(40)]
