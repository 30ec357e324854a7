"""Arrays in, arrays out: nothing here knows of images, recipes or models."""
