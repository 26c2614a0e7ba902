"""Fill in a photo that has lost half of its pixels, and has two scratches."""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import astronaut
from skimage.metrics import peak_signal_noise_ratio

from deepdict import inpaint

photo = astronaut()[20:220, 130:330].astype(np.float32) / 255
lost = np.random.default_rng(0).random(photo.shape[:2]) < 0.5
lost[60:63] = lost[:, 140:143] = True
damaged = photo * ~lost[..., None]

whole = inpaint(damaged, lost).clip(0, 1)
psnr = peak_signal_noise_ratio(photo, whole)

pictures = {"Damaged": damaged, f"Filled in: {psnr:.1f} dB": whole, "Original": photo}
figure, panels = plt.subplots(1, 3, figsize=(9, 3.3), layout="constrained")
for panel, (title, picture) in zip(panels, pictures.items(), strict=True):
    panel.imshow(picture)
    panel.set_title(title)
    panel.set_axis_off()
figure.savefig("inpainting.png")
