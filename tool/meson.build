foreach folder : [
  'process', 'symbols', 'types', 'patch', 'capture', 'replay', 'leaks', 'report', 'export', 'viewer', 'attach', 'cli',
]
  subdir(folder)
endforeach
