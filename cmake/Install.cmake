# The installation. Its parts find each other by relative paths, so it can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# keep_targets(VARIABLE NAME...): those that this configuration builds.
function(keep_targets variable)
    set(kept)
    foreach(name ${ARGN})
        if(TARGET ${name})
            list(APPEND kept ${name})
        endif()
    endforeach()
    set(${variable} ${kept} PARENT_SCOPE)
endfunction()

set(libraries inferprof-shared inferprof-engine-shared)
set(core_helpers inferprof-engine inferprof-ggml inferprof-preload)
keep_targets(mpi_helpers inferprof-coll inferprof-mpi)
keep_targets(cuda_module inferprof-cuda)
keep_targets(manual ifp_manual)
set(helpers ${core_helpers} ${mpi_helpers} ${cuda_module})

add_custom_target(product)
add_dependencies(product inferprof ${helpers} ${libraries} ${manual})

# Otherwise CMake pads the build's search paths with empty entries, which mean the current folder.
set_target_properties(inferprof ${helpers} ${libraries} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
# Dependencies outside the system's folders, as on a cluster, are found where they were linked.
set_target_properties(inferprof ${core_helpers} ${mpi_helpers} ${libraries} PROPERTIES
    INSTALL_RPATH_USE_LINK_PATH ON)
if(cuda_module) # but the driver was linked as a stub, which must not be found
    get_target_property(cublas CUDA::cublas IMPORTED_LOCATION)
    get_filename_component(cublas_folder ${cublas} DIRECTORY)
    set_property(TARGET ${cuda_module} APPEND PROPERTY INSTALL_RPATH ${cublas_folder})
endif()

# ifp_find_helper() looks in ../libexec/inferprof, so CMAKE_INSTALL_LIBEXECDIR has no say.
string(REGEX REPLACE "[^/]+/*$" "libexec/inferprof" helper_folder "${CMAKE_INSTALL_BINDIR}")
install(TARGETS inferprof DESTINATION ${CMAKE_INSTALL_BINDIR})
install(TARGETS ${helpers} DESTINATION ${helper_folder})

install(TARGETS ${libraries} EXPORT inferprof
    LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}
    PUBLIC_HEADER DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/inferprof
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# A link by which ifp_find_helper() finds the library, wherever this system keeps those.
get_filename_component(full_helper_folder ${helper_folder} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH to_library ${full_helper_folder} ${CMAKE_INSTALL_FULL_LIBDIR}/libinferprof.so.0)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
file(CREATE_LINK ${to_library} ${PROJECT_BINARY_DIR}/links/libinferprof.so.0 SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/links/libinferprof.so.0 DESTINATION ${helper_folder})

# The libraries expose none of their dependencies, so their targets are the whole package.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/inferprof)
install(EXPORT inferprof NAMESPACE inferprof:: FILE inferprofConfig.cmake
    DESTINATION ${package_folder})
write_basic_package_version_file(inferprofConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/inferprofConfigVersion.cmake DESTINATION ${package_folder})

function(install_pkg_config name description)
    file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    configure_file(cmake/package/library.pc.in ${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
install_pkg_config(inferprof "Marks regions for inferprof, and reads its profiles")
install_pkg_config(inferprof-engine "Generates text with inferprof's engine")

if(manual)
    install(FILES ${PROJECT_BINARY_DIR}/inferprof.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES ${PROJECT_BINARY_DIR}/inferprof.bash RENAME inferprof
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

# Laid out as in the source, for the pages' links.
set(doc_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/inferprof)
install(FILES LICENSE README.md DESTINATION ${doc_folder})
install(DIRECTORY docs examples DESTINATION ${doc_folder}
    PATTERN CMakeLists.txt EXCLUDE
    PATTERN *.sh PERMISSIONS
        OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
