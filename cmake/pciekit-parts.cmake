# The optional parts. Each target exists if what it needs is found; otherwise
# pciekit_<part>_NEEDS says what that is. The installed package includes this file too, so that
# the parts follow the consumer's machine and not the one that ran the install.

function(_pciekit_part part needs found)
  if(NOT found)
    set(pciekit_${part}_NEEDS "${needs}" PARENT_SCOPE)
    return()
  endif()
  get_target_property(installed pciekit::pciekit IMPORTED)
  if(installed)
    set(target pciekit::${part})
    if(TARGET ${target})
      return()
    endif()
    add_library(${target} INTERFACE IMPORTED)
  else()
    set(target pciekit-${part})
    add_library(${target} INTERFACE)
    add_library(pciekit::${part} ALIAS ${target})
  endif()
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "INCLUDE;LINK")
  target_include_directories(${target} SYSTEM INTERFACE ${arg_INCLUDE})
  target_link_libraries(${target} INTERFACE pciekit::pciekit ${arg_LINK})
endfunction()

# Sets `result` to whether every variable named after it holds something that was found.
function(_pciekit_all_found result)
  set(${result} TRUE PARENT_SCOPE)
  foreach(variable IN LISTS ARGN)
    if(NOT ${variable})
      set(${result} FALSE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

find_package(fmt 9 QUIET)
find_package(nlohmann_json 3.11 QUIET)
_pciekit_all_found(_pciekit_found fmt_FOUND nlohmann_json_FOUND)
_pciekit_part(report "fmt 9 and nlohmann-json 3.11" ${_pciekit_found}
              LINK fmt::fmt-header-only nlohmann_json::nlohmann_json)

find_path(PCIEKIT_LIBPCI_INCLUDE_DIR pci/pci.h)
find_library(PCIEKIT_LIBPCI_LIBRARY pci)
_pciekit_all_found(_pciekit_found PCIEKIT_LIBPCI_INCLUDE_DIR PCIEKIT_LIBPCI_LIBRARY)
_pciekit_part(libpci "libpci" ${_pciekit_found}
              INCLUDE ${PCIEKIT_LIBPCI_INCLUDE_DIR} LINK ${PCIEKIT_LIBPCI_LIBRARY})

# Only the header is needed, as the driver is loaded at run time. FindCUDAToolkit insists on nvcc,
# so a folder of bare headers under CUDAToolkit_ROOT is searched as well.
function(_pciekit_cuda_header_is_recent result folder)
  file(STRINGS "${folder}/cuda.h" line REGEX "^#define CUDA_VERSION +[0-9]+")
  string(REGEX MATCH "[0-9]+" version "${line}")
  if(NOT version GREATER_EQUAL 12090)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

if(NOT PCIEKIT_CUDA_INCLUDE_DIR)
  find_package(CUDAToolkit 12.9 QUIET)
  find_path(PCIEKIT_CUDA_INCLUDE_DIR cuda.h
            HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ${CUDAToolkit_INCLUDE_DIRS}
            PATHS /usr/local/cuda
            PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include
            VALIDATOR _pciekit_cuda_header_is_recent)
endif()
_pciekit_all_found(_pciekit_found PCIEKIT_CUDA_INCLUDE_DIR)
_pciekit_part(cuda "cuda.h from CUDA 12.9 or later (set CUDAToolkit_ROOT)" ${_pciekit_found}
              INCLUDE ${PCIEKIT_CUDA_INCLUDE_DIR} LINK ${CMAKE_DL_LIBS})

find_path(PCIEKIT_DEFLATE_INCLUDE_DIR libdeflate.h)
find_path(PCIEKIT_LZ4_INCLUDE_DIR lz4.h)
find_path(PCIEKIT_SNAPPY_INCLUDE_DIR snappy.h)
find_library(PCIEKIT_DEFLATE_LIBRARY deflate)
find_library(PCIEKIT_LZ4_LIBRARY lz4)
find_library(PCIEKIT_SNAPPY_LIBRARY snappy)
_pciekit_all_found(_pciekit_found PCIEKIT_CUDA_INCLUDE_DIR
                   PCIEKIT_DEFLATE_INCLUDE_DIR PCIEKIT_LZ4_INCLUDE_DIR PCIEKIT_SNAPPY_INCLUDE_DIR
                   PCIEKIT_DEFLATE_LIBRARY PCIEKIT_LZ4_LIBRARY PCIEKIT_SNAPPY_LIBRARY)
_pciekit_part(codecs "pciekit::cuda, libdeflate, liblz4 and libsnappy" ${_pciekit_found}
              INCLUDE ${PCIEKIT_DEFLATE_INCLUDE_DIR} ${PCIEKIT_LZ4_INCLUDE_DIR}
                      ${PCIEKIT_SNAPPY_INCLUDE_DIR}
              LINK pciekit::cuda ${PCIEKIT_DEFLATE_LIBRARY} ${PCIEKIT_LZ4_LIBRARY}
                   ${PCIEKIT_SNAPPY_LIBRARY})

set(pciekit_PARTS report libpci cuda codecs)
