# How everything is compiled and linked.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
endif()

add_compile_options(-fstack-protector-strong)
# No function of ours is replaced at load time, so any may be inlined, and dropped if unused.
add_compile_options(-fno-semantic-interposition -ffunction-sections -fdata-sections -fno-plt)
add_link_options(-Wl,--as-needed -Wl,--gc-sections -Wl,-z,relro)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_link_options(-Wl,-z,pack-relative-relocs)
endif()

# Designated initialisers leave fields at their defaults on purpose.
set(NLC_WARNINGS -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  list(APPEND NLC_WARNINGS -Wthread-safety)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 18)
    # Later versions mangle some templates differently from the GCC that built Abseil.
    add_compile_options(-fclang-abi-compat=17)
  endif()
else()
  # GCC's -Wshadow also covers constructor parameters, and version 12 misjudges std::string and
  # std::optional once they are inlined.
  list(REMOVE_ITEM NLC_WARNINGS -Wshadow)
  list(APPEND NLC_WARNINGS -Wno-restrict -Wno-maybe-uninitialized)
endif()
if(NLC_WARNINGS_AS_ERRORS)
  list(APPEND NLC_WARNINGS -Werror)
endif()

if(NLC_SANITIZE)
  add_compile_options(-fsanitize=${NLC_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${NLC_SANITIZE})
endif()
if(NLC_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
