# Runs at install time, and frees a binary from the machine that built it.

cmake_policy(VERSION 3.29)

# Not lib/ itself, where they would take the place of the system's for every other program.
set(third_party lib/plumbline/third-party)
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)

function(strip_if_asked binary strip)
  if(CMAKE_INSTALL_DO_STRIP)
    execute_process(COMMAND ${strip} --strip-unneeded $ENV{DESTDIR}${prefix}/${binary}
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
endfunction()

# Whatever it loads from these prefixes. glibc is the target machine's own.
function(copy_libraries binary prefixes strip)
  execute_process(COMMAND ldd ${binary} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "=> [^\n]+ \\(0x" lines "${listing}")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^=> (.*) \\(0x$" "\\1" library "${line}")
    cmake_path(GET library FILENAME name)
    file(REAL_PATH ${library} library)
    foreach(source IN LISTS prefixes)
      file(REAL_PATH ${source}/lib source)
      cmake_path(IS_PREFIX source ${library} inside)
      if(inside AND NOT name IN_LIST copied)
        file(INSTALL ${library} DESTINATION ${prefix}/${third_party} RENAME ${name} TYPE PROGRAM
          MESSAGE_NEVER)
        strip_if_asked(${third_party}/${name} ${strip})
        list(APPEND copied ${name})
      endif()
    endforeach()
  endforeach()
  return(PROPAGATE copied CMAKE_INSTALL_MANIFEST_FILES)
endfunction()

# An RPATH, unlike a RUNPATH, comes before the LD_LIBRARY_PATH that clusters like to set.
function(finish_binary binary patchelf strip)
  cmake_path(GET binary PARENT_PATH folder)
  foreach(searched IN ITEMS ${third_party} lib)
    cmake_path(RELATIVE_PATH searched BASE_DIRECTORY ${folder})
    list(APPEND paths "$ORIGIN/${searched}")
  endforeach()
  list(JOIN paths : paths)
  strip_if_asked(${binary} ${strip})
  execute_process(COMMAND ${patchelf} --force-rpath --set-rpath ${paths} $ENV{DESTDIR}${prefix}/${binary}
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()
