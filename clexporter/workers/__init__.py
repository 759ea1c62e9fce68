"""Starting, bounding and reaping the processes in which drivers are loaded."""
