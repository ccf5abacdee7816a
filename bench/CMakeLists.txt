find_package(benchmark REQUIRED)
pciekit_glob(sources *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  pciekit_program(bench-${name} bench/${name} ${source})
  target_include_directories(bench-${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # benchmark_main is an archive, so a file may bring its own main.
  target_link_libraries(bench-${name} PRIVATE benchmark::benchmark_main)
endforeach()
