"""Worker side: everything that asks an OpenCL driver about itself and its devices."""
