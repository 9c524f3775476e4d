foreach folder : ['process', 'symbols', 'types', 'capture', 'replay', 'report', 'export', 'viewer', 'cli']
  subdir(folder)
endforeach
