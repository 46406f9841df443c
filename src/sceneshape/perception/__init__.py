"""What is where in the image: regions, candidate objects, line segments."""
