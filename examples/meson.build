foreach name : ['arena', 'game_loop', 'fetch_profile']
  executable(name, name + '.c', c_args: '-finstrument-functions', include_directories: root, link_with: library)
endforeach
