"""What the calibrate commands read, and the residuals and pictures that they give."""
