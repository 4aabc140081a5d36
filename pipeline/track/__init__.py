"""Where each frame was taken: by the wheel, markers, ring joints and the motion of the images."""
