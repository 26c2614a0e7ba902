"""Separate the two stains of a tissue section, without being told their colours.

Stains absorb light, so in optical density they add up, and none is ever negative.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import immunohistochemistry

from deepdict import DictionaryLearning

section = immunohistochemistry()
light = section.reshape(-1, 3) + 1.0
bare_glass = np.percentile(light, 90, axis=0)
density = np.log(bare_glass / light).clip(0)

learner = DictionaryLearning(
    2,
    alpha=0.01,
    positive_code=True,
    positive_dict=True,
    transform_algorithm="lasso_lars",
    random_state=0,
)
amounts = learner.fit(density[::13]).transform(density)
stains = learner.components_

figure, panels = plt.subplots(1, 3, figsize=(9, 3.3), layout="constrained")
panels[0].imshow(section)
panels[0].set_title("The section")
for panel, amount, stain in zip(panels[1:], amounts.T, stains, strict=True):
    panel.imshow(np.exp(-np.outer(amount, stain)).reshape(section.shape))
    panel.set_title(f"Absorbing {stain.round(2)}")
for panel in panels:
    panel.set_axis_off()
figure.savefig("stains.png")
