# With spall-alloc installed:  cmake -B build && cmake --build build --target profile
cmake_minimum_required(VERSION 3.13)
project(game C)

find_package(spall-alloc 0.1 REQUIRED)

# fetch_profile uses only the API. game_loop also has every call traced.
add_executable(fetch_profile ../fetch_profile.c)
target_link_libraries(fetch_profile PRIVATE spall-alloc::spall-alloc)

add_executable(game_loop ../game_loop.c)
target_link_libraries(game_loop PRIVATE spall-alloc::trace)

add_custom_target(profile COMMAND spall-alloc::command run --rate 1 -o game_loop.spall -- $<TARGET_FILE:game_loop>)
