# `cpack` makes the installation into one Debian package.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The inferprof authors" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION "\
Shows where each token's time goes, how far that is from the machine's limit,
and how to launch the job. It profiles its own engine, or any other program.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, gnuplot-nox | gnuplot")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "git, libpapi-dev, likwid")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/cmake/package/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/package/permissions.cmake)
set(CPACK_VERBATIM_VARIABLES ON)

# CPack's own search would make MPI and CUDA required, and is replaced by this script.
set(needed inferprof ${core_helpers} ${libraries})
set(wanted ${mpi_helpers})
list(TRANSFORM needed REPLACE ".+" "\"$<TARGET_FILE:\\0>\"")
list(TRANSFORM wanted REPLACE ".+" "\"$<TARGET_FILE:\\0>\"")
list(JOIN needed " " needed)
list(JOIN wanted " " wanted)
file(READ cmake/package/depends.cmake.in script)
string(CONFIGURE "${script}" script @ONLY)
file(GENERATE OUTPUT depends-$<CONFIG>.cmake CONTENT "${script}")
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_BINARY_DIR}/depends-${CMAKE_BUILD_TYPE}.cmake)

include(CPack)
