viewer_sources = []
viewer_libraries = []
