"""A pandas merge that peaks near 200 MB."""

import numpy as np
import pandas as pd

left = pd.DataFrame({"key": np.arange(2000) % 2, "a": np.arange(2000.0)})
right = pd.DataFrame({"key": np.arange(4500) % 2, "b": np.arange(4500.0)})
merged = left.merge(right, on="key")
