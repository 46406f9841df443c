"""What every other part shares: the photo, the camera and its frames, forms and detections."""
