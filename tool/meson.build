foreach folder : [
  'process', 'symbols', 'types', 'patch', 'capture', 'replay', 'report', 'export', 'viewer', 'attach', 'cli',
]
  subdir(folder)
endforeach
