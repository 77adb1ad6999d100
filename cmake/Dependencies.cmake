find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)

pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.4)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.26)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)

option(IFP_WITH_CURL "Download models and load servers with libcurl, where it is installed" ON)
if(IFP_WITH_CURL)
    pkg_check_modules(CURL IMPORTED_TARGET libcurl>=7.58) # keeps tokens from other hosts
    pkg_check_modules(CRYPTO IMPORTED_TARGET libcrypto>=1.1) # checksums
    if(CURL_FOUND AND CRYPTO_FOUND)
        set(IFP_HAVE_CURL ON)
    endif()
endif()

option(IFP_WITH_NCURSES "Draw top on the whole terminal with ncurses, where it is installed" ON)
if(IFP_WITH_NCURSES)
    pkg_check_modules(NCURSES IMPORTED_TARGET ncursesw)
    set(IFP_HAVE_NCURSES ${NCURSES_FOUND})
endif()

pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw>=0.170 libelf)

option(IFP_WITH_ZYDIS "Find x86 loops and their vector width with Zydis, where it is installed" ON)
if(IFP_WITH_ZYDIS)
    find_package(Zycore QUIET)
    find_package(Zydis 4 QUIET)
    set(IFP_HAVE_ZYDIS ${Zydis_FOUND})
endif()

option(IFP_WITH_LIBIBERTY "Demangle C++ names with libiberty, where it is installed" ON)
if(IFP_WITH_LIBIBERTY)
    find_file(LIBIBERTY_HEADER demangle.h PATH_SUFFIXES libiberty)
    find_library(LIBIBERTY_LIBRARY iberty)
    if(LIBIBERTY_HEADER AND LIBIBERTY_LIBRARY)
        set(IFP_HAVE_LIBIBERTY ON)
    endif()
endif()

# Only PAPI's header is needed here: the library is loaded at run time.
option(IFP_WITH_PAPI "Count hardware events with PAPI, where it is installed" ON)
if(IFP_WITH_PAPI)
    find_path(PAPI_INCLUDE_DIR papi.h)
    if(PAPI_INCLUDE_DIR)
        set(IFP_HAVE_PAPI ON)
    endif()
endif()

# -DMPI_C_COMPILER=mpicc.mpich -DMPIEXEC_EXECUTABLE=/usr/bin/mpiexec.mpich picks another MPI.
option(IFP_WITH_MPI "Run on several nodes with MPI, where it is installed" ON)
if(IFP_WITH_MPI)
    find_package(MPI 3.0 QUIET COMPONENTS C)
    set(IFP_HAVE_MPI ${MPI_C_FOUND})
endif()
if(IFP_HAVE_MPI)
    pkg_check_modules(XXHASH IMPORTED_TARGET libxxhash>=0.8) # checks the files that ranks share
    set(IFP_HAVE_MPI_HELPER ${XXHASH_FOUND})
endif()

# -DCUDAToolkit_ROOT=FOLDER picks a toolkit whose nvcc is not on the PATH.
option(IFP_WITH_CUDA "Build the GPU back end, where the CUDA toolkit is installed" ON)
if(IFP_WITH_CUDA)
    find_package(CUDAToolkit 11.8 QUIET)
    if(CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cuda_driver AND TARGET CUDA::cublas)
        set(IFP_HAVE_CUDA ON)
    endif()
endif()

function(say_if_absent have feature needs)
    if(NOT ${have})
        message(STATUS "inferprof is built without ${feature} (${needs})")
    endif()
endfunction()
say_if_absent(IFP_HAVE_CURL "model downloads and serve-bench" "libcurl and libcrypto")
say_if_absent(IFP_HAVE_NCURSES "the full screen of top" "ncursesw")
say_if_absent(IFP_HAVE_ZYDIS "x86 loops and their vector width" "Zydis")
say_if_absent(IFP_HAVE_LIBIBERTY "demangled C++ names" "libiberty")
say_if_absent(IFP_HAVE_PAPI "PAPI's events" "papi.h")
say_if_absent(IFP_HAVE_MPI "coll run" "MPI")
say_if_absent(IFP_HAVE_MPI_HELPER "engine jobs of several ranks" "MPI and xxHash")
say_if_absent(IFP_HAVE_CUDA "the GPU back end" "nvcc and cuBLAS")
