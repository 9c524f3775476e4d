foreach folder : ['process', 'symbols', 'types', 'capture', 'replay', 'report', 'export', 'viewer', 'attach', 'cli']
  subdir(folder)
endforeach
