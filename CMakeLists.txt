cmake_minimum_required(VERSION 3.25)
project(pciekit VERSION 0.1.0 DESCRIPTION "A typed toolkit for PCIe configuration space"
        LANGUAGES CXX)

option(PCIEKIT_BUILD_COMMAND "Build the pciekit command" ${PROJECT_IS_TOP_LEVEL})
option(PCIEKIT_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
find_package(range-v3 REQUIRED)

add_library(pciekit INTERFACE)
add_library(pciekit::pciekit ALIAS pciekit)
target_compile_features(pciekit INTERFACE cxx_std_20)
target_include_directories(pciekit INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(pciekit INTERFACE range-v3::range-v3)

include(cmake/pciekit-parts.cmake)

if(PROJECT_IS_TOP_LEVEL OR PCIEKIT_BUILD_COMMAND)
  include(cmake/programs.cmake)
endif()
if(PCIEKIT_BUILD_COMMAND)
  add_subdirectory(tools/pciekit)
endif()
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests and examples" ON)
  option(PCIEKIT_BUILD_BENCHMARKS "Build the benchmarks" OFF)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(examples)
  endif()
  if(PCIEKIT_BUILD_BENCHMARKS)
    add_subdirectory(bench)
  endif()
endif()
