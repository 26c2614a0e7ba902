"""Learn atoms from a photo's patches, and rebuild the photo from four of them in each patch."""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import chelsea
from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d

from deepdict import MiniBatchDictionaryLearning

photo = chelsea()[20:280, 70:330].astype(np.float32) / 255
patches = extract_patches_2d(photo, (10, 10)).reshape(-1, 10 * 10 * 3)
means = patches.mean(axis=1, keepdims=True)

learner = MiniBatchDictionaryLearning(100, alpha=0.2, transform_n_nonzero_coefs=4, random_state=0)
codes = learner.fit_transform(patches - means)
rebuilt_patches = (learner.inverse_transform(codes) + means).reshape(-1, 10, 10, 3)
rebuilt = reconstruct_from_patches_2d(rebuilt_patches, photo.shape)

atoms = learner.components_
tiles = (0.5 + 0.5 * atoms / abs(atoms).max(axis=1, keepdims=True)).reshape(10, 10, 10, 10, 3)
framed = np.pad(tiles, [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0)], constant_values=1)
sheet = framed.swapaxes(1, 2).reshape(110, 110, 3)

pictures = {"A photo": photo, "100 atoms learned from it": sheet, "4 atoms in each patch": rebuilt}
figure, panels = plt.subplots(1, 3, figsize=(7.5, 2.75), layout="constrained")
for panel, (title, picture) in zip(panels, pictures.items(), strict=True):
    panel.imshow(picture.clip(0, 1), interpolation="nearest")
    panel.set_title(title)
    panel.set_axis_off()
figure.savefig("atoms.png")
