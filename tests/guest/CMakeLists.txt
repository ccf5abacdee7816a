enable_language(C)
file(GLOB sources CONFIGURE_DEPENDS programs/*.cpp programs/*.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  pciekit_program(guest-${name} guest/${name} ${source})
  target_include_directories(guest-${name} PRIVATE ${PROJECT_SOURCE_DIR}/kmod)
  target_link_libraries(guest-${name} PRIVATE test-support)
  # Dynamic linking is slow under emulation.
  target_link_options(guest-${name} PRIVATE -static-libstdc++ -static-libgcc)
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests cases/*.sh host/*.sh)
foreach(script IN LISTS scripts)
  if(script MATCHES /host/)
    pciekit_test(${script} bash tests/${script})
  else()
    pciekit_test(${script} tests/guest/run tests/${script})
  endif()
endforeach()

foreach(series 6.1 6.12)
  pciekit_test(guest/module-builds-cleanly-for-${series} tests/guest/build-module ${series}
               ${PROJECT_BINARY_DIR})
endforeach()
