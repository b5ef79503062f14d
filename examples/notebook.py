# %% [markdown]
# # unbraid in a notebook
# Each `# %%` begins a cell, as VS Code, Spyder and Jupytext read them. The listeners are simulated.

# %% Two groups, in which a musician's σ is half as large again (log 1.5 = 0.4)
import pandas as pd
from matplotlib import pyplot

import unbraid as ub

simulation = ub.simulate(
    "galloping",
    participants=12,
    spread=0.5,
    groups={"musician": ["no", "yes"]},
    effects={"sigma:musician": 0.4},
)
simulation.save("study")

# %% Read the dataset. Its trials and participants are plain DataFrames
data = ub.read("study")
print(data.participants.head(), data.trials.groupby("df_st").response.value_counts(), sep="\n")

# %% Fit, and read the verdict before the numbers
result = ub.fit(data, formulas=["sigma ~ musician"])
print(*result.findings, result.effects, result.groups, sep="\n")
result.save("out")

# %% Another day: reload it, and draw into your own figure
result = ub.load("out")
figure, (left, right) = pyplot.subplots(1, 2, figsize=(6.8, 2.6), layout="constrained")
result.plot_joint(ax=left)
result.plot_effects(ax=right)
ub.save_figure(figure, "figure.pdf")

# %% Forecast stimuli that nobody heard: for these listeners, and for new ones
new = pd.DataFrame({"pattern": "ABA_", "df_st": [3, 7, 11], "soa_s": 0.1, "n_cycles": 6})
print(result.predict(new).head(), result.predict(new, new_listeners=True), sep="\n")
