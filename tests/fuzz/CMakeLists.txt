# Each file is a libFuzzer target. ctest gives it a short run from a fixed seed, starting from
# seeds/NAME/ and with NAME.dict where they exist.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  pciekit_program(fuzz-${name} fuzz/${name} ${source})
  target_include_directories(fuzz-${name} PRIVATE ..)
  target_compile_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)

  set(options -seed=1 -runs=20000 -max_total_time=5 -max_len=8192 -timeout=60
              -artifact_prefix=${PROJECT_BINARY_DIR}/fuzz/)
  file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
  if(seeds)
    list(JOIN seeds , seeds)
    list(APPEND options -seed_inputs=${seeds})
  endif()
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict)
    list(APPEND options -dict=${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict)
  endif()
  pciekit_test(fuzz/${name} $<TARGET_FILE:fuzz-${name}> ${options})
endforeach()
