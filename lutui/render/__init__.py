"""Drawing, for the commands and the app alike: canvases, charts, tables and image files."""
