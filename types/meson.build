types_libraries = []
