# Run by every build: writes OUTPUT from base/version.cc.in, but only if its text would change.

# `git archive` fills this in; see .gitattributes.
set(archived "$Format:%H$")

set(COMMIT unknown)
if(archived MATCHES "^[0-9a-f]+$")
  string(SUBSTRING "${archived}" 0 12 COMMIT)
elseif(EXISTS "${SOURCE_DIR}/.git") # not some enclosing repository
  execute_process(COMMAND git rev-parse --short=12 HEAD WORKING_DIRECTORY "${SOURCE_DIR}"
                  OUTPUT_VARIABLE head OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  execute_process(COMMAND git --no-optional-locks status --porcelain
                  WORKING_DIRECTORY "${SOURCE_DIR}" OUTPUT_VARIABLE changes ERROR_QUIET)
  if(head MATCHES "^[0-9a-f]+$")
    set(COMMIT "${head}")
    if(NOT changes STREQUAL "")
      string(APPEND COMMIT -dirty)
    endif()
  endif()
endif()

configure_file("${SOURCE_DIR}/base/version.cc.in" "${OUTPUT}" @ONLY)
